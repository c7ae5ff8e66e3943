package proxy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/settle-harness/settle/harness/profile"
)

var _ = Describe("An exec", func() {
	type connect func(*rest.Config, *url.URL) (remotecommand.Executor, error)
	webSocket := func(protocol string) connect {
		return func(config *rest.Config, address *url.URL) (remotecommand.Executor, error) {
			return remotecommand.NewWebSocketExecutorForProtocols(config, http.MethodGet, address.String(), protocol)
		}
	}
	// run returns what a client makes of a handler's answer.
	run := func(ctx context.Context, client connect, handler http.HandlerFunc) (output string, err error) {
		server := httptest.NewServer(handler)
		DeferCleanup(server.Close)
		address, err := url.Parse(server.URL + "?stdin=true&stdout=True&stderr=1")
		Expect(err).NotTo(HaveOccurred())
		executor, err := client(&rest.Config{Host: server.URL}, address)
		Expect(err).NotTo(HaveOccurred())
		var stdout, stderr strings.Builder
		err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: io.MultiReader(), Stdout: &stdout, Stderr: &stderr})
		return fmt.Sprint(&stdout, "|", &stderr), err
	}

	DescribeTableSubtree("over",
		func(client connect) {
			It("gets its output and its exit code", func(ctx SpecContext) {
				answer := profile.Exec{Stdout: "out", Stderr: "err"}
				serve := func(w http.ResponseWriter, r *http.Request) { serveExec(w, r, answer) }
				Expect(run(ctx, client, serve)).To(Equal("out|err"))
				answer.ExitCode = 3
				_, err := run(ctx, client, serve)
				Expect(err).To(HaveField("Code", 3))
			})

			It("is told why it is refused", func(ctx SpecContext) {
				_, err := run(ctx, client, func(w http.ResponseWriter, _ *http.Request) { Refuse(w, "nothing runs") })
				Expect(err).To(MatchError(ContainSubstring("nothing runs")))
			})
		},
		Entry("SPDY", connect(func(config *rest.Config, address *url.URL) (remotecommand.Executor, error) {
			return remotecommand.NewSPDYExecutor(config, http.MethodPost, address)
		})),
		Entry("a WebSocket", webSocket("v5.channel.k8s.io")),
		Entry("an older WebSocket", webSocket("v4.channel.k8s.io")),
	)

	It("gets the first answer that matches its Pod and its command", func(ctx SpecContext) {
		var c Containers
		c.Reset([]profile.Exec{{Pod: "a-*", Command: "ctl * all", Stdout: "first"}, {Pod: "other/*", Command: "ctl", Stdout: "second"}})
		answer := func(path string) string {
			r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/api/v1/namespaces/"+path+"?command=sh&command=-c&command=ctl+enable+all", nil)
			info, err := requestInfo.NewRequestInfo(r)
			Expect(err).NotTo(HaveOccurred())
			found, _ := c.answerTo(r, info)
			return found.Stdout
		}
		Expect([]string{answer("other/pods/a-0/exec"), answer("other/pods/b/exec"), answer("ns/pods/b/exec"), answer("ns/pods/a-0/attach")}).
			To(Equal([]string{"first", "second", "", ""}))
		c.Prefer(profile.Exec{Pod: "*", Command: "enable", Stdout: "step"})
		Expect(answer("other/pods/a-0/exec")).To(Equal("step"))
	})
})
