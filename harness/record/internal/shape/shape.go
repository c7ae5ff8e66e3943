// Package shape recognises credentials by their look and by the names that they go under. It knows no value.
package shape

import (
	"encoding/base64"
	"regexp"
	"strings"
)

// Find calls found with the bounds of each credential in the text, in no order. They may overlap.
// It takes time in proportion to the text.
func Find(text string, found func(start, end int)) {
	findAssigned(text, found)
	findUserinfo(text, found)
	findPrivateKeys(text, found)
	findTokens(text, found)
}

// maxUserinfo is the length of the longest user and password that are looked for before an @.
const maxUserinfo = 1024

// findUserinfo finds the password in scheme://user:password@host, and in MySQL's user:password@tcp(host).
func findUserinfo(text string, found func(start, end int)) {
	read, start, inURL := 0, 0, false
	for at := strings.IndexByte(text, '@'); at >= 0; at = indexFrom(text, at+1, "@") {
		for ; read < at; read++ {
			switch {
			case strings.IndexByte(" \t\n\"", text[read]) >= 0:
				start, inURL = read+1, false
			case strings.HasSuffix(text[:read+1], "://"):
				start, inURL = read+1, true
			}
		}
		host := text[at+1:]
		isUserinfo := inURL && !strings.HasPrefix(host, "sha256:") || strings.HasPrefix(host, "tcp(") || strings.HasPrefix(host, "unix(")
		if !isUserinfo || at-start > maxUserinfo {
			continue
		}
		user, password, hasPassword := strings.Cut(text[start:at], ":")
		switch {
		case strings.ContainsAny(user, "/?["):
		case !hasPassword && IsGenerated(user):
			found(start, at)
		case hasPassword && !portAndPath.MatchString(password) && !IsPlaceholder(password):
			found(at-len(password), at)
		}
	}
}

// portAndPath matches what follows a host's colon, where an @ comes later in the URL.
var portAndPath = regexp.MustCompile(`^\d+[/?,]|@[\w-]+[.:][\w.:-]+[/?,]`)

func indexFrom(text string, from int, part string) int {
	i := strings.Index(text[from:], part)
	if i < 0 {
		return i
	}
	return from + i
}

const pemBegin, pemEnd = "-----BEGIN ", "-----END "

var (
	privateHeader = regexp.MustCompile(`^-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----`)
	// encodedBegin starts a PEM block in base64, as a kubeconfig holds it.
	encodedBegin = base64.StdEncoding.EncodeToString([]byte(pemBegin[:9]))
)

// findPrivateKeys finds the body of a PEM block, whether or not it has an end.
func findPrivateKeys(text string, found func(start, end int)) {
	for at := strings.Index(text, pemBegin); at >= 0; at = indexFrom(text, at, pemBegin) {
		header := privateHeader.FindString(text[at:min(len(text), at+64)])
		if header == "" {
			at += len(pemBegin)
			continue
		}
		at += len(header)
		body, _, _ := strings.Cut(text[at:], "-----")
		body, _, _ = strings.Cut(body, `"`)
		body = strings.TrimRight(body, `\`)
		if !IsPlaceholder(strings.TrimSpace(body)) {
			found(at, at+len(body))
		}
	}
	for at := strings.Index(text, encodedBegin); at >= 0; at = indexFrom(text, at, encodedBegin) {
		end := runEnd(text, at, alphanumeric|padding)
		head, _ := base64.StdEncoding.DecodeString(text[at:min(end, at+64)]) // The part before an error is enough.
		if privateHeader.Match(head) {
			found(at, end)
		}
		at = end
	}
}

// OpensPrivateKey reports whether the lines after this one are the body of a private key.
func OpensPrivateKey(line string) bool {
	at := strings.LastIndex(line, pemBegin)
	return at >= 0 && privateHeader.MatchString(line[at:]) && !strings.Contains(line[at:], pemEnd)
}

var pemLine = regexp.MustCompile(`^\s*(?:[A-Za-z0-9+/=]*|[A-Z][\w-]+: \S+)\s*$`)

// ContinuesPEM reports whether a line can belong to the body of a PEM block.
func ContinuesPEM(line string) bool { return pemLine.MatchString(line) }
