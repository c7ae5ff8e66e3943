package verdict_test

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/internal/content"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"

	"github.com/tidwall/gjson"
)

// hashers makes a name's generated part from a seed, in the ways that operators do.
var hashers = map[string]func(seed []byte) string{
	"four hex digits": func(seed []byte) string { return hex.EncodeToString(seed[:2]) },
	"six hex digits":  func(seed []byte) string { return hex.EncodeToString(seed[:3]) },
	"base32":          func(seed []byte) string { return strings.ToLower(base32.StdEncoding.EncodeToString(seed[:15])) },
	"base64": func(seed []byte) string {
		return strings.ReplaceAll(base64.RawURLEncoding.EncodeToString(seed[:12]), "_", ".")
	},
	"a number": func(seed []byte) string {
		hash := fnv.New32a()
		_, _ = hash.Write(seed)
		return strconv.Itoa(int(hash.Sum32() >> 8))
	},
	"letters": func(seed []byte) string {
		letters := slices.Clone(seed[:5])
		for i, b := range letters {
			letters[i] = "bcdfghjklmnpqrstvwxz"[b%20]
		}
		return string(letters)
	},
}

var _ = Describe("Comparing states", func() {
	var (
		r       *run
		secrets *record.Secrets
		stored  map[trace.Ref]content.Content
		seeds   int
	)
	BeforeEach(func() { r, secrets, seeds = open(), record.NewSecrets(), 0 })
	seed := func() []byte {
		seeds++
		sum := sha256.Sum256([]byte(strconv.Itoa(seeds)))
		return sum[:]
	}
	random := func() string { return hex.EncodeToString(seed()) }
	// store has the operator write an object's JSON, as the recorder would show it.
	store := func(ref trace.Ref, format string, args ...any) {
		after := content.Of(ref, gjson.Parse(fmt.Sprintf(format, args...)), secrets)
		r.change(trace.Change{Object: ref, Writer: operator, Fields: content.Diff(stored[ref], after), Layouts: content.Layouts(stored[ref], after)})
		stored[ref] = after
	}
	explore := func(act func(first, second string)) []verdict.Difference {
		for i, order := range [][2]string{{"a", "b"}, {"b", "a"}, {"a", "b"}} {
			stored = map[trace.Ref]content.Content{}
			r.scenario(trace.Scenario{Purpose: pick(i == 2, trace.Replay, trace.Test)})
			r.install(order[0])
			r.rest()
			r.install(order[1])
			act(order[0], order[1])
			r.rest()
		}
		return r.states.Differences()
	}
	differsIn := func(path trace.Path) OmegaMatcher {
		return ConsistOf(And(HaveField("Class", trace.OrderDependence), HaveField("Fields", ConsistOf(HaveField("Path", path)))))
	}

	for name, hash := range hashers {
		Context("with a child named by "+name, func() {
			child := func(value string) {
				name := "child-" + hash(seed())
				r.set(configMap(name), "data.a", value)
				r.set(config, "data.child", name, "spec.volumes["+name+"].configMap", "x")
			}

			It("finds no order dependence", func() { Expect(explore(func(_, _ string) { child("1") })).To(BeEmpty()) })

			It("still compares what the child holds", func() {
				Expect(explore(func(first, _ string) { child(first) })).To(differsIn("data.a"))
			})

			It("finds no leak when the child is made again, and one when the old one stays", func() {
				for _, leaks := range []bool{false, true} {
					r.scenario(trace.Scenario{})
					for range 20 {
						r.install("a")
						ref := configMap("child-" + hash(seed()))
						r.set(ref, "data.a", "1")
						r.rest()
						r.uninstall("a")
						r.remove(pick(leaks, widget, ref))
						r.rest()
					}
					Expect(r.result().Status).To(Equal(pick(leaks, verdict.Fail, verdict.Pass)))
				}
			})
		})
	}

	It("gives the leak of a hashed name one fingerprint", func() {
		var fingerprints []string
		for _, name := range []string{"child-0a1b2c", "child-ffee30", "child-puiwbx3y5jfnbcdc6rga435hwe"} {
			r.scenario(trace.Scenario{})
			r.install("a")
			r.set(configMap(name), "data.a", "1")
			r.rest()
			r.uninstall("a")
			r.rest()
			fingerprints = append(fingerprints, r.result().Findings[0].Fingerprint)
		}
		Expect(fingerprints).To(HaveEach(fingerprints[0]))
	})

	DescribeTable("takes an earlier revision of a hashed child",
		func(owned bool, want OmegaMatcher) {
			r.scenario(trace.Scenario{})
			r.install("a")
			r.set(widget, "spec.a", "1")
			revision := func(name string) {
				r.change(trace.Change{Object: configMap(name), Writer: operator, Owners: pick(owned, []string{r.objects[widget].uid}, nil)}, "data.a", name)
				r.rest()
			}
			revision("config-0a1b2c")
			r.install("b")
			revision("config-ffee30")
			r.uninstall("b")
			r.rest()
			Expect(r.result()).To(want)
		},
		Entry("for no leak while a live resource owns it", true, end(verdict.Pass)),
		Entry("for a leak otherwise", false, end(verdict.Fail, trace.Leak)),
	)

	DescribeTable("tells a child that depends on the route from a generated one beside it",
		func(one, other string) {
			Expect(explore(func(first, _ string) {
				r.set(configMap("db-"+hashers["letters"](seed())), "data.a", "1")
				r.set(configMap(pick(first == "a", one, other)), "data.a", "1")
			})).To(And(differsIn("metadata.name"), ConsistOf(HaveField("Object", configMap(one)))))
		},
		Entry(nil, "db-pgsql", "db-mssql"), Entry(nil, "db-redis7", "db-mongo6"), Entry(nil, "api-v1alpha1", "api-v2beta22"),
	)

	DescribeTable("finds a part that depends on the route beside a random one, and only then",
		func(ref trace.Ref, path trace.Path, object func(random, other string) string) {
			Expect(explore(func(_, _ string) { store(ref, "%s", object(random(), "same")) })).To(BeEmpty())
			r = open()
			Expect(explore(func(first, _ string) { store(ref, "%s", object(random(), first)) })).To(differsIn(path))
		},
		Entry("in a file", config, trace.Path("data.file"), func(random, other string) string {
			return fmt.Sprintf(`{"data":{"file":"id=%s\ntopic=%s\n"}}`, random, other)
		}),
		Entry("in a long file with a certificate", config, trace.Path("data.file"), func(random, other string) string {
			certificate := `-----BEGIN CERTIFICATE-----\n` + strings.Repeat(random+`\n`, int(random[0])) + `-----END CERTIFICATE-----\n`
			return fmt.Sprintf(`{"data":{"file":"%s%stopic=%s\n"}}`, strings.Repeat(`a: b\n`, 100), certificate, other)
		}),
		Entry("in a Secret's file", trace.Ref{Kind: "Secret", Name: "a"}, trace.Path("data.file"), func(random, other string) string {
			return fmt.Sprintf(`{"data":{"file":%q}}`, base64.StdEncoding.EncodeToString([]byte("password="+random+"\nuser="+other)))
		}),
		Entry("in JSON", config, trace.Path("data.file"), func(random, other string) string {
			return fmt.Sprintf(`{"data":{"file":%q}}`, fmt.Sprintf(`{"id":%q,"topic":%q}`, random, other))
		}),
		Entry("in arguments", config, trace.Path("spec.args"), func(random, other string) string {
			return fmt.Sprintf(`{"spec":{"args":["--id=%s","--topic=%s"]}}`, random, other)
		}),
		Entry("in a set", config, trace.Path("spec.hosts"), func(random, other string) string {
			return fmt.Sprintf(`{"spec":{"hosts":[%q,%q]}}`, random, other)
		}),
	)

	DescribeTable("with a list in the order of arrival",
		func(format string, want OmegaMatcher) {
			Expect(explore(func(first, second string) { store(config, format, first, second) })).To(want)
		},
		Entry("finds args", `{"spec":{"containers":[{"name":"c","args":[%q,%q]}]}}`, differsIn("spec.containers[c].args (order)")),
		Entry("finds a command", `{"spec":{"command":[%q,%q]}}`, differsIn("spec.command (order)")),
		Entry("finds init containers", `{"spec":{"initContainers":[{"name":%q},{"name":%q}]}}`, differsIn("spec.initContainers (order)")),
		Entry("finds variables that refer to others", `{"spec":{"env":[{"name":%q},{"name":%q},{"name":"c","value":"$(a)"}]}}`, differsIn("spec.env (order)")),
		Entry("leaves out other variables", `{"spec":{"env":[{"name":%q},{"name":%q}]}}`, BeEmpty()),
		Entry("leaves out finalizers", `{"metadata":{"finalizers":[%q,%q]}}`, BeEmpty()),
	)
})

var _ = DescribeTable("A user's value that the operator answers on sight",
	func(written, read string, want ...trace.Class) {
		r := begin()
		r.install("a")
		r.add(trace.Event{Write: &trace.Write{Verb: trace.VerbCreate, Object: widget, Plant: true, Fields: []trace.Field{{Path: "spec.a", To: written}}}})
		r.read(trace.Read{Object: widget, Fields: pick(read == "", nil, []trace.Field{{Path: "spec.a", To: read}})})
		r.rest()
		Expect(r.result()).To(end(pick(len(want) == 0, verdict.Pass, verdict.Fail), want...))
	},
	Entry("is lost if it is replaced", `"all"`, `"leader"`, trace.UserValueLost),
	Entry("is lost if it is removed", `"all"`, ``, trace.DataLoss),
	Entry("is lost if a switch is turned on", `false`, `true`, trace.UserValueLost),
	Entry("is lost if an item goes", `["a","b"]`, `["a"]`, trace.UserValueLost),
	Entry("may gain an item", `["a"]`, `["a","b"]`),
	Entry("may gain a default", `[{"port":1}]`, `[{"port":1,"protocol":"TCP"}]`),
	Entry("may be dropped if it is empty", `false`, ``),
	Entry("may be filled in if it is empty", `{}`, ``),
	Entry("may be respelled as a quantity", `"1000m"`, `"1"`),
	Entry("may be respelled as a duration", `"60s"`, `"1m0s"`),
)
