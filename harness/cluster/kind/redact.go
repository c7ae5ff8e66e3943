package kind

import "regexp"

// credentials are the shapes of secret that turn up in a node's logs. What their groups match is kept.
var credentials = []*regexp.Regexp{
	regexp.MustCompile(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----(?:.*?-----END [A-Z ]*PRIVATE KEY-----|.*)`),
	regexp.MustCompile(`()\beyJ[\w-]+\.[\w-]+\.[\w-]+`),   // JSON web token
	regexp.MustCompile(`()\b[a-z0-9]{6}\.[a-z0-9]{16}\b`), // bootstrap token
	regexp.MustCompile(`(Bearer )[\w.~+/=-]+`),
	regexp.MustCompile(`(://)[^\s/:@"]+:[^\s/@"]+(@)`),
	regexp.MustCompile(`((?:client-key-data|client-certificate-data|token|password)\\?"?[:=] ?\\?"?)[^\s"\\]+`),
}

func redact(text string) string {
	for _, credential := range credentials {
		text = credential.ReplaceAllString(text, "${1}[redacted]${2}")
	}
	return text
}
