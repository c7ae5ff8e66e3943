package edits

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/resource"
)

// proposal is what to try in a field.
type proposal struct {
	// values are JSON, the likeliest first.
	values []string
	// next replaces the first value once that is set. It may be empty.
	next             string
	risk             Risk
	needs            []Need
	oneWay, invented bool
	image            string
}

// texts proposes a string, and another to follow it.
func texts(risk Risk, first, next string) proposal {
	p := proposal{values: []string{quote(first)}, risk: risk}
	if next != "" {
		p.next = quote(next)
	}
	return p
}

// naming proposes the name of an object that is made for the purpose.
func naming(kind string, risk Risk, name string) proposal {
	p := texts(risk, name, "")
	p.needs = []Need{{kind, name}}
	return p
}

var (
	// fixed matches a description which says that an edit is not meant to have an effect.
	fixed = regexp.MustCompile(`(?i)\b(immutable|deprecated|(can ?not|can't|must not) be (changed|modified|updated)|` +
		`only (\w+ ){0,3}(at|on|during|when) (\w+ ){0,2}(creat|bootstrap|initiali[sz]))`)
	// halting matches the values that stop an operator from reconciling.
	halting = regexp.MustCompile(`(?i)unmanaged|pause|suspend|hibernat|frozen`)
)

// leftAlone reports whether no edit is made up for a field, or for any below it: it stops the operator, asks for an action,
// or names something that settle cannot provide.
func (f field) leftAlone() bool {
	return f.mentions("pause, paused, suspend, suspended, stopped, hibernate, hibernation, unmanaged, dry run, trigger, requested, min ready") ||
		f.endsIn("namespace, api version, kind, uid, finalizer, statu, node name, scheduler name, runtime class name, claim name, volume name") ||
		f.Type != "object" && fixed.MatchString(f.Description) || f.Type == "object" && fixed.MatchString(firstSentence(f.Description))
}

func firstSentence(text string) string {
	sentence, _, _ := strings.Cut(text, ". ")
	return sentence
}

// propose returns values for a scalar, other than the one that it has.
func (f field) propose() (p proposal) {
	switch {
	case len(f.Enum) > 0:
		p.risk = Guess
		for _, choice := range f.Enum {
			if text := string(choice.Raw); !halting.MatchString(text) && text != `""` && text != "null" && text != "" {
				p.values = append(p.values, text)
			}
		}
	case f.Type == "boolean":
		p = proposal{values: []string{strconv.FormatBool(!f.value.Bool())}, risk: Guess}
		if !f.value.Exists() {
			p.next = "false"
		}
	case f.isQuantity():
		p = f.proposeQuantity()
	case f.Type == "integer" || f.Type == "number" || f.XIntOrString:
		p = f.proposeNumber()
	case f.Type == "string":
		p = f.fitted(f.proposeText())
	}
	p.values = slices.DeleteFunc(p.values, func(value string) bool { return value == f.value.Raw })
	return p
}

var quantityUnit = regexp.MustCompile(`^[\d.]+[KMGT]i$`)

func (f field) isQuantity() bool {
	isText := f.Type == "string" || f.XIntOrString
	return isText && (strings.Contains(f.Pattern, "KMGTPE") || quantityUnit.MatchString(f.value.Str) ||
		f.endsIn("memory, cpu, storage, capacity") || f.endsIn("size") && f.under("storage, volume, disk, persistence"))
}

func (f field) proposeQuantity() proposal {
	volume := f.under("storage, volume, disk, persistence, pvc, claim") && !f.endsIn("memory, cpu, size limit")
	first, next := "768Mi", "896Mi"
	switch {
	case volume:
		first = "64Gi" // More than an operator's own default, so that it grows.
	case f.endsIn("cpu"):
		first, next = "300m", "400m"
	}
	if size, err := resource.ParseQuantity(f.value.String()); err == nil && size.Sign() > 0 {
		size.Add(size)
		first, next = size.String(), ""
	}
	if volume {
		return proposal{values: []string{quote(first)}, risk: Alone, oneWay: true}
	}
	return texts(Guess, first, next)
}

// scales reports whether the field is the number of a workload's Pods.
func (f field) scales() bool {
	counts := f.endsIn("replica, replica count, instance, shard, member, node") || slices.Equal(f.name, []string{"size"})
	return f.Type == "integer" && counts && !f.mentions("max, min")
}

func (f field) proposeNumber() proposal {
	now := f.value.Float()
	candidates := []float64{now + 1, now - 1}
	risk := Guess
	switch {
	case f.scales():
		// A quorum wants an odd number.
		candidates, risk = []float64{max(now, 1) + 2, max(now, 1) + 1}, Alone
	case f.value.Type == gjson.Number:
	case f.under("node port"):
		candidates = []float64{30000 + f.spread(2000)}
	case f.mentions("port") || f.under("port") && !f.XIntOrString:
		candidates = []float64{20000 + f.spread(9000)}
	case f.mentions("second, timeout, period, interval"):
		candidates = []float64{47, 48}
	default:
		candidates = []float64{2, 3}
	}
	if f.Minimum != nil {
		candidates = append(candidates, math.Floor(*f.Minimum)+1, *f.Minimum)
	}
	if f.Maximum != nil {
		candidates = append(candidates, *f.Maximum, math.Ceil(*f.Maximum)-1)
	}
	p := proposal{risk: risk}
	for _, n := range candidates {
		if f.MultipleOf != nil && *f.MultipleOf > 0 {
			n = math.Ceil(n / *f.MultipleOf) * *f.MultipleOf
		}
		if text := strconv.FormatFloat(n, 'f', -1, 64); f.admits(n) && !slices.Contains(p.values, text) {
			p.values = append(p.values, text)
		}
	}
	if len(p.values) > 1 && !f.value.Exists() && risk == Guess {
		p.next = p.values[1]
	}
	return p
}

// spread returns a number below a limit that other fields are unlikely to get.
func (f field) spread(limit int) float64 {
	sum := 0
	for _, letter := range f.marker() {
		sum = (sum*31 + int(letter)) % limit
	}
	return float64(sum)
}

func (f field) admits(n float64) bool {
	tooLow := f.Minimum != nil && (n < *f.Minimum || n == *f.Minimum && f.ExclusiveMinimum) || f.Minimum == nil && n < 0
	tooHigh := f.Maximum != nil && (n > *f.Maximum || n == *f.Maximum && f.ExclusiveMaximum)
	return !tooLow && !tooHigh && (f.Type != "integer" || n == math.Trunc(n))
}

// choices holds the values of Kubernetes' own enumerations, which many schemas leave as strings.
var choices = []struct{ name, first, next string }{
	{"pull policy", "Never", "Always"},
	{"service type", "NodePort", "LoadBalancer"},
	{"dns policy", "Default", "ClusterFirstWithHostNet"},
	{"pod management policy", "OrderedReady", ""},
	{"traffic policy", "Local", ""},
	{"session affinity", "ClientIP", ""},
	{"protocol", "TCP", ""},
	{"when deleted, when scaled", "Delete", "Retain"},
	{"port name", "settle-edit", ""},
	{"access mode", "ReadWriteMany", ""},
	{"log level, verbosity, level", "debug", "info"},
	{"log format", "json", ""},
	{"schedule, cron", "0 3 1 1 *", "0 4 1 1 *"},
	{"time zone, timezone", "Etc/UTC", ""},
}

func (f field) proposeText() proposal {
	marker, now := f.marker(), f.value.Str
	refers := func(phrases string) bool {
		parent := field{name: f.within[max(0, len(f.within)-3):]}
		return f.mentions(phrases) && f.endsIn("name, ref, "+phrases) ||
			slices.Equal(f.name, []string{"name"}) && (parent.endsIn(phrases) || parent.endsIn("ref") && parent.mentions(phrases))
	}
	for _, c := range choices {
		if f.endsIn(c.name) || c.name == "service type" && f.endsIn("type") && f.under("service") {
			return texts(Guess, c.first, c.next)
		}
	}
	length, notDuration := time.ParseDuration(now)
	switch {
	case refers("secret") && f.under("pull"):
		return naming("Secret", Plain, marker)
	case refers("secret"):
		return naming("Secret", Alone, marker)
	case refers("config map, configmap"):
		return naming("ConfigMap", Guess, marker)
	case refers("service account"):
		return naming("ServiceAccount", Guess, marker)
	case refers("priority class"):
		return naming("PriorityClass", Plain, marker)
	case refers("storage class"):
		return naming("StorageClass", Alone, marker)
	case f.endsIn("image, image name") || f.endsIn("repository, name") && f.under("image"):
		return f.proposeImage()
	case f.endsIn("host, hostname, domain") && f.under("ingress, route"):
		return texts(Guess, marker+".example", marker+"-b.example")
	case f.cannotBeMadeUp():
		return proposal{}
	case notDuration == nil && length > 0:
		return texts(Guess, fmt.Sprintf("%ds", int(2*length.Seconds())+1), "")
	case f.Format == "duration" || f.endsIn("interval, timeout, period, duration, ttl, retention, delay"):
		return texts(Guess, "47s", "48s")
	case strings.Contains(strings.TrimSpace(now), "\n"):
		return texts(Guess, strings.TrimRight(now, "\n")+"\n# "+marker+"\n", "")
	case now == "true" || now == "false":
		return texts(Guess, strconv.FormatBool(now != "true"), "")
	case gjson.Valid(now) && gjson.Parse(now).Type == gjson.Number:
		return texts(Guess, strconv.FormatInt(gjson.Parse(now).Int()+1, 10), "")
	case f.endsIn("path, dir, directory, prefix") && !f.mentions("sub, name") || strings.HasPrefix(now, "/"):
		return texts(Guess, "/"+marker, "/"+marker+"-b")
	case f.endsIn("config, conf, configuration, propertie"):
		comment := texts(Guess, "# "+marker, "# "+marker+"-b")
		comment.invented = true
		return comment
	}
	return texts(Guess, marker, marker+"-b")
}

var addressLike = regexp.MustCompile(`://|^[\w.-]+:\d+$|^\d+(\.\d+){3}`)

// cannotBeMadeUp reports whether a string is an address that the operator might dial, a credential, a version, or the
// name of an object of unknown kind. Only the profile can give those.
func (f field) cannotBeMadeUp() bool {
	const addresses = "url, uri, endpoint, address, addr, host, hostname, server, proxy, seed, peer, ip, cidr, range, domain, registry, repo, repository, bucket"
	isReference := f.endsIn("ref") || f.endsIn("name") && len(f.within) > 0 && f.within[len(f.within)-1] == "ref"
	return isReference || addressLike.MatchString(f.value.Str) || f.Format != "" && f.Format != "duration" ||
		f.endsIn(addresses) || f.endsIn("password, token, passphrase, credential, api key, secret key, access key, private key") ||
		f.endsIn("version, tag, sha, digest, cert, certificate, ca, bundle")
}

// proposeImage keeps the tag, from which operators read the version and Kubernetes the pull policy.
func (f field) proposeImage() proposal {
	name, tag := "registry.example/"+f.marker(), ":1.0.0"
	if parsed, err := reference.Parse(f.value.Str); err == nil {
		tag = ""
		if tagged, ok := parsed.(reference.Tagged); ok {
			tag = ":" + tagged.Tag()
		}
	} else if !f.endsIn("image") || f.mentions("base") {
		tag = ""
	}
	p := texts(Plain, name+tag, name+"-b"+tag)
	p.image = name
	return p
}

// fitted keeps the strings that the schema allows. If there is none, it tries those of other usual forms, and then
// makes some from the pattern.
func (f field) fitted(p proposal) proposal {
	pattern, err := regexp.Compile(f.Pattern)
	if err != nil || len(p.values) == 0 {
		return proposal{}
	}
	unfit := func(value string) bool {
		text := gjson.Parse(value).Str
		length := int64(len(text))
		return !pattern.MatchString(text) || length < *cmp.Or(f.MinLength, &length) || length > *cmp.Or(f.MaxLength, &length)
	}
	if unfit(p.next) {
		p.next = ""
	}
	if !unfit(p.values[0]) {
		return p
	}
	other := proposal{risk: max(p.risk, Guess)}
	bare := strings.TrimPrefix(f.marker(), "settle-")
	for _, text := range append([]string{bare, strings.ToUpper(bare), "47s", "2h", "2Gi", "2GB", "2", "50%"}, matching(f.Pattern)...) {
		if value := quote(text); !unfit(value) && value != f.value.Raw && len(p.needs) == 0 {
			other.values = append(other.values, value)
		}
	}
	return other
}
