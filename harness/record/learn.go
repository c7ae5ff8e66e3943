package record

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/settle-harness/settle/harness/record/internal/search"
	"github.com/settle-harness/settle/harness/record/internal/shape"
)

// Learn adds a credential, and those that are parts of it.
func (s *Secrets) Learn(value string) {
	s.study(input{reader: "credential", text: value}, func(l *lesson) { l.credential(value) })
}

// LearnSecret adds the credentials of a Secret, or of a patch to one, in JSON, YAML or protobuf.
func (s *Secrets) LearnSecret(body []byte) {
	var secret corev1.Secret
	kind := corev1.SchemeGroupVersion.WithKind("Secret")
	_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(body, &kind, &secret) // What cannot be read holds no value to learn.
	s.Publish(secret.Namespace, secret.Name)
	for key, value := range secret.Data {
		s.learnEntry(key, string(value))
	}
	for key, value := range secret.StringData {
		s.learnEntry(key, value)
	}
}

func (s *Secrets) learnEntry(key, value string) {
	s.Publish(key)
	s.study(input{reader: "entry", name: key, text: value}, func(l *lesson) { l.entry(key, strings.TrimSpace(value)) })
}

// LearnVariable adds the credentials in the value of a variable or a flag.
func (s *Secrets) LearnVariable(name, value string) {
	s.study(input{reader: "variable", name: name, text: value}, func(l *lesson) {
		key := shape.KeyOf(name)
		switch {
		case key.Holds(value):
			l.credential(value)
		case key == shape.Ambiguous && !isOrdinary(value):
			l.possible(value)
		}
		l.shaped(value)
	})
}

// LearnEnvironment adds the credentials among entries of the form NAME=VALUE.
func (s *Secrets) LearnEnvironment(entries []string) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		if name != "PWD" && name != "OLDPWD" { // These are folders.
			s.LearnVariable(name, value)
		}
	}
}

// LearnCommand adds the credentials among the arguments of a command.
func (s *Secrets) LearnCommand(argv []string) {
	flag := ""
	for _, argument := range argv {
		name, value, assigns := strings.Cut(argument, "=")
		isFlag := strings.HasPrefix(argument, "-")
		switch {
		case assigns && !strings.Contains(name, " "):
			s.LearnVariable(name, value)
			s.LearnEnvironment([]string{value}) // As in --set=NAME=VALUE.
		case isFlag:
			s.LearnVariable("", argument)
		}
		if !isFlag {
			s.LearnVariable(flag, argument)
		}
		flag = ""
		if isFlag && !assigns {
			flag = argument
		}
	}
}

// isOrdinary reports whether a value that may be a credential is more likely not.
func isOrdinary(value string) bool {
	return shape.IsWord(value) || shape.IsSetting(value) || shape.IsPlaceholder(value)
}

// entry reads one value of a Secret. It is taken for a credential unless its key or its shape says otherwise.
func (l *lesson) entry(name, value string) {
	key := shape.KeyOf(name)
	switch {
	case shape.IsSetting(value) && (!key.IsCredential() || shape.IsSwitch(value)):
	case key >= shape.Ambiguous:
		l.credential(value)
	case key == shape.Descriptive, isURL.MatchString(value), isPublicPEM(value):
		l.parts(value)
	default:
		l.possible(value)
		l.parts(value)
	}
}

func (l *lesson) credential(value string) {
	l.certain(value)
	l.parts(value)
}

var (
	isURL = regexp.MustCompile(`^[a-z][\w+.:-]*://\S*$`)
	// publicPEM matches the blocks that are handed to anybody.
	publicPEM = regexp.MustCompile(`-----BEGIN (?:CERTIFICATE|CERTIFICATE REQUEST|X509 CRL|[A-Z ]*PUBLIC KEY)-----[^-]*-----END [A-Z0-9 ]+-----`)
	// member matches a line of YAML, INI, TOML, properties or a shell's variables.
	member = regexp.MustCompile(`^(?:- |export )?["']?([\w.-]+)["']?(\s*=\s*|:\s+|\s+)(.*)$`)
	// colonFields matches user:password, and the lines of .pgpass and htpasswd.
	colonFields = regexp.MustCompile(`^(?:[\w.@*-]+:)+([^\s/]\S*)$`)
)

func isPublicPEM(value string) bool {
	return strings.HasPrefix(value, "-----") && strings.TrimSpace(publicPEM.ReplaceAllString(value, "")) == ""
}

// parts reads the credentials within a value that may be a file, a URL or an encoding of one.
func (l *lesson) parts(value string) {
	if !utf8.ValidString(value) {
		return
	}
	l.shaped(value)
	document := gjson.Parse(value)
	if document.Type == gjson.JSON && gjson.Valid(value) {
		l.members("", document)
		return
	}
	for line := range strings.Lines(publicPEM.ReplaceAllString(value, "")) {
		l.line(strings.TrimSpace(line))
	}
	decoded, err := base64.StdEncoding.DecodeString(value)
	if err == nil && len(decoded) >= 2*MinSecret && isText(string(decoded)) {
		l.possible(string(decoded))
		l.parts(string(decoded))
	}
}

func isText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
}

// shaped reads what has a credential's shape.
func (l *lesson) shaped(text string) {
	search.Readings(text, func(r *search.Reading) {
		shape.Find(r.Text, func(start, end int) {
			value := r.Text[start:end]
			l.certain(value)
			unescaped, err := url.PathUnescape(value)
			if err == nil {
				l.certain(unescaped)
			}
		})
	})
}

func (l *lesson) members(name string, value gjson.Result) {
	if value.Type != gjson.JSON {
		l.member(name, value.String())
		return
	}
	value.ForEach(func(key, member gjson.Result) bool {
		if key.Type == gjson.String {
			name = key.Str
		}
		l.members(name, member)
		return true
	})
}

// member reads one setting of a file. Unlike a Secret's own values, it is no credential unless something says so.
func (l *lesson) member(name, value string) {
	key := shape.KeyOf(name)
	switch {
	case key.Holds(value):
		l.credential(value)
	case key == shape.Ambiguous && !isOrdinary(value):
		l.possible(value)
		l.parts(value)
	case strings.Contains(value, "\n"):
		l.parts(value)
	default:
		l.generatedWords(value)
	}
}

func (l *lesson) line(line string) {
	// Shorter lines of a file are its structure.
	const telling = 18
	setting, fields := member.FindStringSubmatch(line), colonFields.FindStringSubmatch(line)
	isStructure := line == "" || strings.ContainsAny(line[:1], "#;[<-") || strings.ContainsAny(line, "=:{}")
	switch {
	case setting != nil && strings.Trim(setting[3], "=") != "":
		l.member(setting[1], strings.Trim(setting[3], `"',;`))
	case fields != nil && !shape.IsNumber(fields[1]) && !shape.IsSetting(fields[1]):
		l.possible(fields[1])
	default:
		l.generatedWords(line)
	}
	if len(line) >= telling && !isStructure && !shape.IsSetting(line) {
		l.possible(line)
	}
}

func (l *lesson) generatedWords(text string) {
	separators := " \t\"'`=:,;@&?<>()[]{}"
	if strings.Contains(text, "://") {
		separators += "/"
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if shape.IsGenerated(word) && !shape.IsSetting(word) {
			l.possible(word)
		}
	}
}
