package proxy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	protocol "k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/streaming/pkg/httpstream/wsstream"
	utilexec "k8s.io/utils/exec"

	"github.com/settle-harness/settle/harness/profile"
)

// serveExec answers an exec as a container runtime would, over SPDY or a WebSocket.
func serveExec(w http.ResponseWriter, r *http.Request, answer profile.Exec) {
	asks := func(name string) (set bool) {
		values := r.URL.Query()[name]
		_ = runtime.Convert_Slice_string_To_bool(&values, &set, nil) // It takes any text.
		return set
	}
	options := &remotecommand.Options{Stdin: asks("stdin"), Stdout: asks("stdout"), Stderr: asks("stderr") && !asks("tty"), TTY: asks("tty")}
	if wsstream.IsWebSocketRequestWithStreamCloseProtocol(r) {
		serveExecV5(w, r, options, answer)
		return
	}
	remotecommand.ServeExec(w, r, executor(answer), "", "", "", nil, options,
		time.Minute, remotecommand.DefaultStreamCreationTimeout, remotecommand.SupportedStreamingProtocols)
}

// executor gives one answer, whatever the command.
type executor profile.Exec

func (e executor) ExecInContainer(_ context.Context, _, _, _ string, _ []string, stdin io.Reader, stdout, stderr io.WriteCloser,
	_ bool, _ <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	e.play(stdin, stdout, stderr)
	if e.ExitCode != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("exit code %d", e.ExitCode), Code: e.ExitCode}
	}
	return nil
}

// play discards the input and writes the output. A stream that was not asked for is nil. The client may have gone.
func (e executor) play(stdin io.Reader, stdout, stderr io.Writer) {
	if stdin != nil {
		go func() { _, _ = io.Copy(io.Discard, stdin) }()
	}
	if stdout != nil && e.Stdout != "" {
		_, _ = io.WriteString(stdout, e.Stdout)
	}
	if stderr != nil && e.Stderr != "" {
		_, _ = io.WriteString(stderr, e.Stderr)
	}
}

// serveExecV5 speaks the version of the WebSocket protocol that the API server translates for container
// runtimes, so that their code lacks it.
func serveExecV5(w http.ResponseWriter, r *http.Request, options *remotecommand.Options, answer profile.Exec) {
	output := map[bool]wsstream.ChannelType{true: wsstream.WriteChannel, false: wsstream.IgnoreChannel}
	connection := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{protocol.StreamProtocolV5Name: {
		Binary: true, Channels: []wsstream.ChannelType{
			protocol.StreamStdIn: wsstream.IgnoreChannel, protocol.StreamStdOut: output[options.Stdout], protocol.StreamStdErr: output[options.Stderr],
			protocol.StreamErr: wsstream.WriteChannel, protocol.StreamResize: wsstream.IgnoreChannel,
		},
	}})
	_, streams, err := connection.Open(w, r)
	if err != nil {
		return // The handshake has told the client.
	}
	defer func() { _ = connection.Close() }()
	executor(answer).play(nil, streams[protocol.StreamStdOut], streams[protocol.StreamStdErr])
	status := metav1.Status{Status: metav1.StatusSuccess}
	if answer.ExitCode != 0 {
		status = metav1.Status{
			Status: metav1.StatusFailure, Reason: protocol.NonZeroExitCodeReason,
			Message: fmt.Sprintf("command terminated with non-zero exit code: exit code %d", answer.ExitCode),
			Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: protocol.ExitCodeCauseType, Message: strconv.Itoa(answer.ExitCode)}}},
		}
	}
	_ = json.NewEncoder(streams[protocol.StreamErr]).Encode(&status) // The client may have gone.
}
