package wildcard

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/internal/testenv"
)

func TestWildcard(t *testing.T) { testenv.Run(t, "wildcard") }

var _ = It("matches as a regular expression does", func() {
	rapid.Check(GinkgoT(), func(t *rapid.T) {
		pattern, text := rapid.StringMatching(`[ab*]{0,5}`).Draw(t, "pattern"), rapid.StringMatching(`[ab]{0,5}`).Draw(t, "text")
		want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(text)
		NewWithT(t).Expect(Match(pattern, text)).To(Equal(want))
	})
})

var _ = It("takes a name without a namespace for that of any", func() {
	Expect([]bool{MatchName("a-*", "x", "a-0"), MatchName("x/a-*", "x", "a-0"), MatchName("y/a-*", "x", "a-0")}).To(Equal([]bool{true, true, false}))
})
