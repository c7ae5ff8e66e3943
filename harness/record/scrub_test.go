package record_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/internal/content"
	. "github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

func secretWith(key, value string) []byte {
	return []byte(asJSON(map[string]any{"stringData": map[string]string{key: value}}))
}

// spellings are the ways in which a program may write a value.
var spellings = map[string]func(string) string{
	"plain":            func(v string) string { return v },
	"query":            url.QueryEscape,
	"path":             url.PathEscape,
	"userinfo":         func(v string) string { return url.User(v).String() },
	"query, twice":     func(v string) string { return url.QueryEscape(url.PathEscape(v)) },
	"JSON":             func(v string) string { return asJSON(v) },
	"JSON, twice":      func(v string) string { return asJSON(asJSON(v)) },
	"Go in JSON":       func(v string) string { return asJSON(strconv.QuoteToASCII(v)) },
	"query in JSON":    func(v string) string { return asJSON("?a=1&b=" + url.QueryEscape(v)) },
	"HTML":             html.EscapeString,
	"base64":           base64Of,
	"base64, offset 1": func(v string) string { return base64Of("bob:" + v + "!") },
	"base64, offset 2": func(v string) string { return base64Of("root:" + v) },
	"base64 for URLs":  func(v string) string { return base64.RawURLEncoding.EncodeToString([]byte("me:" + v)) },
	"hex":              func(v string) string { return hex.EncodeToString([]byte(v)) },
	"HEX":              func(v string) string { return fmt.Sprintf("%X", v) },
	"bytes":            func(v string) string { return fmt.Sprintf("%d", []byte(v)) },
	"Go bytes":         func(v string) string { return fmt.Sprintf("%#v", []byte(v)) },
}

var _ = Describe("Scrub", func() {
	var secrets *Secrets
	BeforeEach(func() { secrets = NewSecrets() })

	It("finds any password in any spelling", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			secrets, value := NewSecrets(), rapid.StringMatching(`Q7[a-z0-9 "'\\/%&<>+:@é😀]{0,70}z9`).Draw(t, "password")
			secrets.LearnSecret(secretWith("password", value))
			for name, spell := range spellings {
				NewWithT(t).Expect(secrets.Scrub("( "+spell(value)+" )")).To(
					MatchRegexp(`^\( (?:["\\\[]|\]byte\{|\?a=1\\u0026b=)*REDACTED[0-9a-f]{12}["\\\]}]* \)$`), name)
			}
		})
	})

	It("gives the same whenever a value was learned, and keeps texts apart", func() {
		values := []string{"x7q9", "hunter2", "hunter2-tail", "tail x7q9", `a"b\c-1`, "broker"}
		texts := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(append([]string{" ", "-tail", "password=", `"`, "a", "\n"}, values...)), 0, 8),
			func(parts []string) string { return asJSON(strings.Join(parts, "")) })
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g, secrets := NewWithT(t), NewSecrets()
			text, other := texts.Draw(t, "text"), texts.Draw(t, "other")
			early := secrets.Scrub(text)
			for _, value := range rapid.Permutation(values).Draw(t, "order") {
				secrets.Learn(value)
				early = secrets.Scrub(early)
				g.Expect(early).To(Equal(secrets.Scrub(text)))
			}
			isEqual := early == secrets.Scrub(other)
			g.Expect(isEqual).To(Equal(text == other))
			g.Expect(json.Valid([]byte(early))).To(BeTrue(), early)
		})
	})

	// The tokens are in pieces, so that no scanner takes this file for a leak.
	const random = "Zk3x9Qm2Lp8Vw4Rt7Yb1Nc6Hd5Jf0GsAeUiO"
	DescribeTable("knows by its shape",
		func(format, credential string) {
			for _, spell := range []func(string) string{spellings["plain"], spellings["JSON"], spellings["JSON, twice"]} {
				clean := secrets.Scrub(spell(fmt.Sprintf(format, credential)))
				before, after, _ := strings.Cut(spell(fmt.Sprintf(format, "§")), "§")
				Expect(clean).To(And(HavePrefix(before+"REDACTED"), HaveSuffix(after), HaveLen(len(before+after)+20)))
			}
		},
		Entry("a JWT", "got %s.", "eyJ"+"hbGciOiJSUzI1NiIsImtpZCI6IiJ9.eyJ"+"zdWIiOiJzeXN0ZW06c2EifQ."+random),
		Entry("GitHub's token", "cloning with %s now", "ghp"+"_"+random),
		Entry("AWS's key", "id %s", "AKI"+"AZK3X7QM2LP4VW4RT"),
		Entry("a private key", "-----BEGIN EC PRIVATE KEY-----%s-----END EC PRIVATE KEY-----", "\n"+random+"\n"),
		Entry("a private key in base64", "got %s", base64Of("-----BEGIN RSA PRIVATE KEY-----\n"+random)),
		Entry("a URL's password", "dial amqp://admin:%s@mq:5672/v failed", "p@ss/w0rd"),
		Entry("a URL's password with no user", "redis://:%s@cache", "plain"),
		Entry("a URL's token", "https://%s@example.com/a.git", random),
		Entry("MySQL's DSN", "root:%s@tcp(db:3306)/app", "plain"),
		Entry("a bearer token", "sent Bearer %s twice", "abc-def-123"),
		Entry("basic authentication", "map[Authorization:[Basic %s]]", base64Of("me:pw")),
		Entry("another scheme", "Authorization: token %s", "opaque"),
		Entry("a setting", "host=db password=%s sslmode=require", "plain"),
		Entry("a query", "GET /a?api_key=%s&page=2", "plain"),
		Entry("a connection string", "Server=db;Pwd=%s;Timeout=3", "pl;ain"),
		Entry("a JSON member", `{"user":"me","secretKey":"%s"}`, "two words"),
		Entry("a line of YAML", "user: me\npassphrase: %s\nport: 1", "two words"),
		Entry("XML", "<password>%s</password>", "two words"),
		Entry("a Go struct", "{User:me Password:%s}", "plain"),
		Entry("a flag", "run --db-password %s --verbose", "plain"),
		Entry("an env entry", `{"name":"PGPASSWORD","value":"%s"}`, "plain"),
		Entry("a generated key", "key=%s", random),
	)

	DescribeTable("leaves alone",
		func(text string) { Expect(secrets.Scrub(text)).To(Equal(text)) },
		Entry(nil, `failed to get secret: secrets "mq-default-user" not found`),
		Entry(nil, `{"secret":"mq-token-5d8f7c9b6a","key":"default/mq","secretName":"a1b2c3d4e5"}`),
		Entry(nil, "failed to read the password: no such file; invalid token: expired"),
		Entry(nil, "tokenExpirationSeconds=3600 passwordPolicy=strict --token-file=/var/run/token bypass=never"),
		Entry(nil, `password=$(DB_PASSWORD) token=${TOKEN} usePassword: true "password":"" password=***`),
		Entry(nil, "ghcr.io/acme/onepassword:1.7.2 oci://acme:5000/a:v1@sha256:0a1b2c3d4e5f https://host:443/users/me@example.com"),
		Entry(nil, "the Bearer authentication and basic settings of pass 3, on pass=4"),
		Entry(nil, `reconcileID="0f8fad5b-d9cb-469f-a165-70867728950e" customresourcedefinitions.apiextensions.k8s.io`),
	)

	DescribeTable("finds the credential that is a part of a Secret's value",
		func(key, value string) {
			secrets.LearnSecret(secretWith(key, value))
			Expect(secrets.Scrub("admin at mq.default.svc:5672 uses rabbitmq with s3c/ret")).To(
				Equal("admin at mq.default.svc:5672 uses rabbitmq with " + secrets.Mask("s3c/ret")))
		},
		Entry("INI", "a.conf", "[rabbitmq]\ndefault_user = admin\ndefault_pass = s3c/ret\nport = 5672\n"),
		Entry("YAML", "a.yaml", "broker:\n  type: rabbitmq\n  host: mq.default.svc\n  password: 's3c/ret'\n"),
		Entry("JSON", "a.json", `{"flavor":"rabbitmq","users":[{"name":"admin","token":"s3c\/ret"}]}`),
		Entry("a directive", "redis.conf", "port 5672\nrequirepass s3c/ret\n"),
		Entry("a URI", "uri", "amqp://admin:s3c%2Fret@mq.default.svc:5672/rabbitmq"),
		Entry("a DSN", "dsn", "host=mq.default.svc user=admin password=s3c/ret"),
		Entry("pgpass", "pgpass.conf", "mq.default.svc:5672:*:admin:s3c/ret"),
		Entry("a Docker config", ".dockerconfigjson", `{"auths":{"mq.default.svc":{"auth":"`+base64Of("admin:s3c/ret")+`"}}}`),
	)

	It("learns from commands and the environment, but not from their settings", func() {
		secrets.LearnCommand([]string{"run", "--token", "first-1", "--api-key=second-2", "--set=HOOK_SECRET=fifth-5", "--mode", "strict", "sh -c 'a postgres://me:third-3@db'"})
		secrets.LearnEnvironment([]string{"DB_PASSWORD=fourth-4", "PWD=/__w/a", "AUTH=oidc", "TOKEN_FILE=sixth-6"})
		Expect(secrets.Scrub("first-1 second-2 third-3 fourth-4 fifth-5 strict /__w/a oidc sixth-6")).To(
			MatchRegexp(`^(REDACTED\w+ ){5}strict /__w/a oidc sixth-6$`))
	})

	Describe("tells a Secret's settings from its credentials", func() {
		DescribeTable("by key and shape",
			func(key, value string, masked bool) {
				secrets.LearnSecret(secretWith(key, value))
				Expect(HasMask(secrets.Scrub("with " + value + "."))).To(Equal(masked))
			},
			Entry(nil, "type", "rabbitmq", false), Entry(nil, "provider", "rabbitmq", false), Entry(nil, "username", "admin", false),
			Entry(nil, "port", "5672", false), Entry(nil, "upstream", "mq.default.svc", false), Entry(nil, "debug", "true", false),
			Entry(nil, "made", "2027-01-02T08:13:04Z", false), Entry(nil, "console", "https://mq.example.com/ui", false),
			Entry(nil, "ca.crt", "-----BEGIN CERTIFICATE-----\n"+random+"\n-----END CERTIFICATE-----", false),
			Entry(nil, "username", "user_"+random, true), Entry(nil, "pin", "4821", true), Entry(nil, "a", "x7q9", true),
			Entry(nil, "a", "swordfish", true), Entry(nil, "password", "1.2.3.4", true), Entry(nil, ".erlang.cookie", "ABCDEFGHIJKLMNOPQRST", true),
		)

		It("by whether it is a name, even if that is seen later", func() {
			secrets.LearnSecret(secretWith("password", "postgres"))
			early := secrets.Scrub("postgres is up")
			Expect(early).To(HavePrefix("REDACTED"))
			secrets.Publish("postgres-0")
			Expect(secrets.Scrub(early)).To(Equal("postgres is up"))
			Expect(secrets.Scrub("password=postgres")).To(HavePrefix("password=REDACTED"))
		})

		It("by whether the user wrote the word, unless its key names a credential", func() {
			secrets.LearnJSON(configRef, []byte(`{"spec":{"a":"vanilla","b":"swordfish"}}`))
			secrets.LearnSecret([]byte(`{"stringData":{"flavor":"vanilla","password":"swordfish"}}`))
			Expect(secrets.Scrub("vanilla swordfish")).To(Equal("vanilla " + secrets.Mask("swordfish")))
		})

		It("and masks a short value or a word only where it stands alone", func() {
			secrets.LearnSecret([]byte(`{"stringData":{"pin":"2027","a":"x7q9","b":"broker"}}`))
			const text = "2027-01-02 120271 ax7q9 brokers my-broker"
			Expect(secrets.Scrub(text)).To(Equal(text))
		})
	})

	It("takes time in proportion to the text, whatever that repeats", func() {
		secrets.Learn(strings.Repeat("ab1", 20))
		for _, unit := range []string{"token=$(", `key="`, "://a:", "@", "%25", `\\`, "-----BEGIN ", "ab1", "eyJ", "Bearer ", "REDACTED", "YWIx"} {
			took := func(repeats int) time.Duration {
				text := strings.Repeat(unit, repeats)
				return slices.Min(slices.Collect(func(yield func(time.Duration) bool) {
					for range 3 {
						began := time.Now()
						secrets.Scrub(text)
						yield(time.Since(began))
					}
				}))
			}
			Expect(took(8000)).To(BeNumerically("<", 64*took(500)+100*time.Millisecond), unit)
		}
	})
})

var _ = Describe("the fields of an object", func() {
	var secrets *Secrets
	BeforeEach(func() { secrets = NewSecrets() })

	DescribeTable("have their credentials masked and learned",
		func(object string) {
			Expect(asJSON(content.Fields(configRef, []byte(object), secrets))).To(And(Not(MatchRegexp(`\bsword`)), ContainSubstring("REDACTED")))
			Expect(secrets.Scrub("swordfish")).To(HavePrefix("REDACTED"))
		},
		Entry(nil, `{"spec":{"connectionString":"swordfish"}}`),
		Entry(nil, `{"spec":{"s3":{"secretKey":"swordfish"}}}`),
		Entry(nil, `{"spec":{"passphrase":{"value":"swordfish"}}}`),
		Entry(nil, `{"spec":{"database":"postgres://me:swordfish@db/a"}}`),
		Entry(nil, `{"spec":{"args":["-v","--password","swordfish"]}}`),
		Entry(nil, `{"spec":{"args":["--api-token=swordfish"]}}`),
		Entry(nil, `{"spec":{"jobs":[{"env":[{"name":"SENTRY_DSN","value":"swordfish"}]}]}}`),
		Entry(nil, `{"metadata":{"annotations":{"a.io/api-key":"swordfish"}}}`),
		Entry(nil, `{"data":{"app.ini":"`+strings.Repeat(`a = b\n`, 14)+`password = swordfish\n`+strings.Repeat(`a = b\n`, 40)+`"}}`),
	)

	DescribeTable("keep their references",
		func(object string) {
			Expect(secrets.MaskField(configRef, "", gjson.Parse(object))).To(Equal(object))
		},
		Entry(nil, `{"env":[{"name":"PASSWORD","valueFrom":{"secretKeyRef":{"name":"db","key":"password"}}}]}`),
		Entry(nil, `{"secretName":"tls","tokenExpirationSeconds":3600,"passwordPolicy":"strict","automountServiceAccountToken":true}`),
		Entry(nil, `{"sources":[{"serviceAccountToken":{"path":"token"}}],"existingSecret":"db-5d8f7c9b6a","passwordRef":{"secretKey":"pw"}}`),
		Entry(nil, `{"args":["--token","--verbose","--password-file","/etc/pw"],"topologyKey":"kubernetes.io/hostname"}`),
	)

	It("do not change when a value in them is learned", func() {
		object := gjson.Parse(`{"data":{"a":"` + telltale + strings.Repeat(" and more", 40) + `"}}`)
		before := content.Of(configRef, object, secrets)
		secrets.Learn(telltale)
		Expect(content.Diff(before, content.Of(configRef, object, secrets))).To(BeEmpty())
	})

	It("compare as before once they are masked", func() {
		secrets.Learn(telltale)
		parts := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{telltale, "hunt", "er2", " ", "RED", "1"}), 0, 3), func(p []string) string { return strings.Join(p, "") })
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			got, want := parts.Draw(t, "got"), parts.Draw(t, "want")
			path := rapid.SampledFrom([]trace.Path{"data.note", "data.password"}).Draw(t, "path")
			clean := Clean(secrets, secrets.Conceal(configRef, trace.FieldCheck{Path: path, Want: want, Got: asJSON(got)}))
			g := NewWithT(t)
			g.Expect(asJSON(clean)).NotTo(ContainSubstring(telltale))
			isEqual := trace.Show(clean.Got) == clean.Want
			g.Expect(isEqual).To(Equal(trace.Show(asJSON(got)) == want))
			g.Expect(strings.Contains(trace.Show(clean.Got), clean.Want)).To(Equal(strings.Contains(got, want)))
		})
	})
})
