package kind

import (
	"archive/tar"
	"bytes"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("exported logs", func() {
	It("are only log files, masked, inside the folder", func() {
		const text = "sent Bearer abc"
		var archive bytes.Buffer
		files := tar.NewWriter(&archive)
		for _, name := range []string{"pods/app/0.log", "pods/app/0.log.gz", "node/admin.conf", "../outside.log"} {
			Expect(files.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))})).To(Succeed())
			Expect(files.Write([]byte(text))).To(Equal(len(text)))
		}
		Expect(files.Close()).To(Succeed())

		parent := GinkgoT().TempDir()
		dir := filepath.Join(parent, "logs")
		Expect(unpackLogs(&archive, dir)).To(Succeed())
		Expect(filepath.Glob(parent + "/*")).To(ConsistOf(dir))
		Expect(filepath.Glob(dir + "/*")).To(HaveLen(1))
		Expect(filepath.Glob(dir + "/pods/app/*")).To(HaveLen(1))
		Expect(readFile(dir + "/pods/app/0.log")).To(Equal("sent Bearer [redacted]"))
	})

	DescribeTable("mask", func(text, want string) {
		Expect(redact(text)).To(Equal(want))
	},
		Entry("a private key", "a -----BEGIN EC PRIVATE KEY-----\nxyz\n-----END EC PRIVATE KEY----- b", "a [redacted] b"),
		Entry("a key that was cut short", "a -----BEGIN PRIVATE KEY-----\nxyz", "a [redacted]"),
		Entry("a web token", "got eyJhbGci.eyJzdWIi.c2ln-_ back", "got [redacted] back"),
		Entry("a bootstrap token", "using aaaaaa.bbbbbbbbbbbbbbbb", "using [redacted]"),
		Entry("a kubeconfig's key", "client-key-data: LS0tLS1", "client-key-data: [redacted]"),
		Entry("a JSON field", `{"password":"abc"}`, `{"password":"[redacted]"}`),
		Entry("a proxy's password", "http://me:abc@proxy.test:80", "http://[redacted]@proxy.test:80"),
		Entry("nothing else", "GET https://127.0.0.1:6443/api: 200", "GET https://127.0.0.1:6443/api: 200"),
	)
})
