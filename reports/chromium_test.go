package reports_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
)

// browser drives one tab of a headless Chromium over its DevTools pipe, which opens no port.
type browser struct {
	commands, replies *os.File
	reader            *bufio.Reader
	session           string
	sent              int
	// problems holds the page's exceptions, policy violations and requests for other resources.
	problems []string
}

func startBrowser() *browser {
	GinkgoHelper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		fmt.Fprintln(os.Stderr, "SKIPPED: report.html is not tested in a browser, because chromium is not on PATH")
		Skip("chromium is not on PATH")
	}
	commandsIn, commands, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	replies, repliesOut, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	profile := GinkgoT().TempDir()
	// Chromium's sandbox cannot start in most containers, and the only page is ours. No name resolves.
	command := exec.CommandContext(context.Background(), path,
		"--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+profile, "about:blank")
	command.ExtraFiles, command.SysProcAttr = []*os.File{commandsIn, repliesOut}, &syscall.SysProcAttr{Setpgid: true}
	Expect(command.Start()).To(Succeed())
	_, _ = commandsIn.Close(), repliesOut.Close()
	DeferCleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_, _, _ = command.Wait(), commands.Close(), replies.Close()
		Eventually(os.RemoveAll).WithArguments(profile).Should(Succeed())
	})

	b := &browser{commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	tab := b.call("Target.createTarget", `{"url": "about:blank"}`).Get("targetId").Raw
	b.session = b.call("Target.attachToTarget", `{"flatten": true, "targetId": `+tab+`}`).Get("sessionId").Str
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", "{}")
	}
	return b
}

func (b *browser) call(method, params string) gjson.Result {
	GinkgoHelper()
	b.sent++
	session := ""
	if b.session != "" {
		session = `, "sessionId": ` + strconv.Quote(b.session)
	}
	Expect(fmt.Fprintf(b.commands, `{"id": %d, "method": %q, "params": %s%s}`+"\x00", b.sent, method, params, session)).Error().NotTo(HaveOccurred())
	Expect(b.replies.SetReadDeadline(time.Now().Add(2 * time.Minute))).To(Succeed())
	for {
		text, err := b.reader.ReadString(0)
		Expect(err).NotTo(HaveOccurred(), method)
		message := gjson.Parse(text)
		switch event := message.Get("method").Str; {
		case message.Get("id").Int() == int64(b.sent):
			Expect(message.Get("error").Raw).To(BeEmpty(), method)
			return message.Get("result")
		case event == "Runtime.exceptionThrown", event == "Log.entryAdded" && message.Get("params.entry.level").Str == "error",
			event == "Network.requestWillBeSent" && message.Get("params.type").Str != "Document":
			b.problems = append(b.problems, text)
		}
	}
}

// eval returns the value of an expression once the page has been drawn.
func (b *browser) eval(expression string) gjson.Result {
	GinkgoHelper()
	drawn := "new Promise(requestAnimationFrame).then(() => " + expression + ")"
	result := b.call("Runtime.evaluate", `{"awaitPromise": true, "returnByValue": true, "expression": `+strconv.Quote(drawn)+`}`)
	Expect(result.Get("exceptionDetails").Raw).To(BeEmpty())
	return result.Get("result.value")
}

func (b *browser) open(dir string, width int) {
	GinkgoHelper()
	b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width": %d, "height": 1000, "deviceScaleFactor": 1, "mobile": false}`, width))
	b.prefer("light")
	b.call("Page.navigate", `{"url": `+strconv.Quote("file://"+filepath.Join(dir, "report.html"))+`}`)
	b.await()
}

func (b *browser) await() {
	GinkgoHelper()
	Eventually(func() bool {
		return b.eval(`location.protocol === "file:" && document.readyState === "complete" && !document.querySelector("[aria-busy=true]")`).Bool()
	}).WithTimeout(time.Minute).Should(BeTrue())
}

func (b *browser) prefer(scheme string) {
	b.call("Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": "`+scheme+`"}]}`)
}

func (b *browser) press(keys ...string) {
	codes := map[string]int{"Tab": 9, "Enter": 13}
	for _, key := range keys {
		for _, kind := range []string{"keyDown", "keyUp"} {
			b.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type": %q, "key": %q, "windowsVirtualKeyCode": %d}`, kind, key, codes[key]))
		}
	}
}

func (b *browser) mouse(kind string, x, y float64) {
	b.call("Input.dispatchMouseEvent", fmt.Sprintf(`{"type": "mouse%s", "x": %f, "y": %f, "button": "left", "clickCount": 1}`, kind, x, y))
}

func (b *browser) text(selector string) string {
	return b.eval("document.querySelector(" + strconv.Quote(selector) + ").innerText").Str
}

// screenshot saves the page in the folder that SETTLE_SCREENSHOTS names, if it names one.
func (b *browser) screenshot(name string) {
	GinkgoHelper()
	if dir := os.Getenv("SETTLE_SCREENSHOTS"); dir != "" {
		clip := b.eval("({x: 0, y: 0, scale: 1, width: innerWidth, height: document.documentElement.scrollHeight})").Raw
		image, err := base64.StdEncoding.DecodeString(b.call("Page.captureScreenshot", `{"captureBeyondViewport": true, "clip": `+clip+`}`).Get("data").Str)
		Expect(err).NotTo(HaveOccurred())
		writeFile(filepath.Join(dir, name+".png"), string(image))
	}
}
