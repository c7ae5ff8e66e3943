//go:build noembed

package embedded

import "errors"

func serveEmbedded(string, []string) error {
	return errors.New("this program was built with the tag noembed: set KUBEBUILDER_ASSETS")
}
