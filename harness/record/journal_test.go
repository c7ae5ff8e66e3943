package record_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// chatter is enough lines of a log for several segments.
const chatter = 6000

func chatterLine(i int) string {
	return fmt.Sprintf("%d: the operator has reconciled the cluster once more, and has found nothing in it that it could improve on", i)
}

var _ = Describe("a file that is still open", func() {
	var secrets *Secrets
	var path string
	BeforeEach(func() { secrets, path = NewSecrets(), filepath.Join(GinkgoT().TempDir(), "file") })
	identity := func() os.FileInfo {
		info, err := os.Stat(path)
		Expect(err).NotTo(HaveOccurred())
		return info
	}

	Describe("a trace", func() {
		var file *File
		var at time.Duration
		add := func(e trace.Event) {
			at += time.Second
			e.At = at
			file.Append(&e)
		}
		change := func(from, to string) {
			add(trace.Event{Change: &trace.Change{Fields: []trace.Field{{Path: "data.a", From: asJSON(from), To: asJSON(to)}}}})
		}
		talk := func() {
			for i := range chatter {
				file.Append(&trace.Event{At: at, Log: &trace.Log{Text: chatterLine(i)}})
			}
		}
		read := func() (fields []trace.Field, logs int, end error) {
			for e, err := range trace.File(path) {
				switch end = err; {
				case err != nil:
				case e.Change != nil:
					fields = append(fields, e.Change.Fields...)
				case e.Log != nil:
					logs++
				}
			}
			return fields, logs, end
		}
		BeforeEach(func() {
			var err error
			file, err = Create(path, secrets)
			Expect(err).NotTo(HaveOccurred())
			add(trace.Event{Header: &trace.Header{Version: trace.FormatVersion}})
		})

		It("loses a value as soon as it is learned, and nothing else, and its changes still join up", func() {
			change("", "first-"+telltale)
			talk()
			change("first-"+telltale, telltale+"-tail")
			talk()
			change(telltale+"-tail", "last")
			for _, value := range []string{"first-", telltale, telltale + "-tail"} {
				secrets.Learn(value)
				fields, logs, end := read()
				Expect(asJSON(fields)).NotTo(ContainSubstring(value))
				Expect(logs).To(Equal(2 * chatter))
				Expect(end).To(MatchError(trace.ErrTruncated))
			}
			change("last", telltale+"-tail")
			Expect(file.Close()).To(Succeed())
			fields, _, end := read()
			Expect(end).NotTo(HaveOccurred())
			Expect(asJSON(fields)).NotTo(ContainSubstring("tail"))
			Expect([]string{fields[1].From, fields[2].From, fields[3].From, fields[3].To}).To(Equal([]string{fields[0].To, fields[1].To, fields[2].To, fields[1].To}))
		})

		It("loses a value that it holds in any one spelling", func() {
			secrets.Publish("") // The core group has this name.
			for name, spell := range spellings {
				value := rand.Text() + ` "/`
				change("", spell(value))
				secrets.Learn(value)
				fields, _, _ := read()
				Expect(fields[len(fields)-1].To).To(ContainSubstring("REDACTED"), name)
			}
		})

		It("gets a word back that turns out to be a name", func() {
			secrets.LearnSecret(secretWith("flavor", "vanilla"))
			change("", "vanilla")
			secrets.Publish("vanilla")
			fields, _, _ := read()
			Expect(fields[0].To).To(Equal(`"vanilla"`))
		})

		It("is left alone when it cannot hold the value", func() {
			talk()
			before := identity()
			secrets.Learn("Zk3x9Qm2Lp8Vw4Rt")
			Expect(file.Close()).To(Succeed())
			Expect(os.SameFile(before, identity())).To(BeTrue())
		})

		It("is removed, with an error, if it cannot be scrubbed", func() {
			change("", telltale)
			Expect(os.Mkdir(path+".new", 0o700)).To(Succeed())
			secrets.Learn(telltale)
			Expect(path).NotTo(BeAnExistingFile())
			Expect(file.Err()).To(MatchError(ContainSubstring("write the trace")))
		})
	})

	Describe("a log", func() {
		open := func(pieces ...string) *Log {
			log, err := OpenLog(path, secrets)
			Expect(err).NotTo(HaveOccurred())
			for _, piece := range pieces {
				Expect(log.Write([]byte(piece))).To(Equal(len(piece)))
			}
			return log
		}

		It("loses a value as soon as it is learned, even from before it was reopened", func() {
			var talk strings.Builder
			for i := range chatter {
				talk.WriteString(chatterLine(i) + "\n")
			}
			Expect(open("a hun", "ter2\n", talk.String()).Close()).To(Succeed())
			log := open(talk.String(), "b "+telltale+"\n")
			secrets.Learn(telltale)
			mask := secrets.Mask(telltale)
			whole := "a " + mask + "\n" + talk.String() + talk.String() + "b " + mask + "\n"
			Expect(os.ReadFile(path)).To(BeEquivalentTo(whole))
			Expect(log.Write([]byte(telltale))).To(Equal(len(telltale)))
			Expect(log.Close()).To(Succeed())
			Expect(os.ReadFile(path)).To(BeEquivalentTo(whole + mask))
		})

		It("holds no line of a private key", func() {
			Expect(open("got -----BEGIN PRIVATE KEY-----\n", "MIIEvQIBADAN\n", "Bgkq==\n", "-----END PRIVATE KEY-----\n", "done\n").Close()).To(Succeed())
			Expect(os.ReadFile(path)).To(MatchRegexp(`^got -----BEGIN PRIVATE KEY-----\n(REDACTED\w+\n){2}-----END PRIVATE KEY-----\ndone\n$`))
		})
	})
})
