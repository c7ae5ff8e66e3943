package shape

import "strings"

// Key is what the name of a field, a variable or a flag says about its value.
type Key int

// The kinds of key, from the least to the most telling.
const (
	Unknown Key = iota
	// Descriptive names a setting, such as a host or a user.
	Descriptive
	// Ambiguous names a credential or a reference to one, as "secret" and "key" do.
	Ambiguous
	// Token names a credential, but is a word of ordinary sentences too.
	Token
	// Password names nothing but a credential.
	Password
)

// IsCredential reports whether the name alone shows that the value is one.
func (k Key) IsCredential() bool { return k >= Token }

// lastWords classifies a name by its last word.
var lastWords = table(map[Key]string{
	Password:  "pwd psk dsn",
	Token:     "pass pw pin otp requirepass masterauth",
	Ambiguous: "secret secrets key keys auth authorization credential credentials creds cookie salt seed",
	Descriptive: "type kind provider driver engine vendor class mode method mechanism algorithm format encoding level version " +
		"host hosts hostname vhost server servers address addresses addr endpoint endpoints domain port ports protocol scheme url uri " +
		"user username login email owner role group name namespace database dbname db schema bucket region zone cluster service " +
		"queue topic realm issuer audience scope image tag repository registry path dir file sslmode ssl tls env environment " +
		"policy state status phase enabled timeout interval seconds ttl size count replicas",
})

// endings classifies a name by its last letters, however they are split into words: PGPASSWORD, api_key, apiKey.
var endings = table(map[Key]string{
	Password: "password passwords passwd passphrase passcode passwordhash connectionstring connstring connstr " +
		"apikey secretkey accesskey privatekey accountkey encryptionkey signingkey masterkey licensekey sharedkey authkey " +
		"sessionkey hmackey keydata secretkeybase secretvalue clientsecret sharedsecret jwtsecret cookiesecret sessionsecret " +
		"apisecret appsecret signingsecret hmacsecret consumersecret",
	Token: "token",
})

// endingLengths holds the lengths of the endings, by their last two letters.
var endingLengths = func() map[string][]int {
	lengths := map[string][]int{}
	for ending := range endings {
		tail := ending[len(ending)-2:]
		lengths[tail] = append(lengths[tail], len(ending))
	}
	return lengths
}()

func table(words map[Key]string) map[string]Key {
	keys := map[string]Key{}
	for key, list := range words {
		for word := range strings.FieldsSeq(list) {
			keys[word] = key
		}
	}
	return keys
}

// KeyOf classifies a name. Only its end counts, so passwordPolicy and secretName name no credential.
func KeyOf(name string) Key {
	var buffer [20]byte
	start, word := len(buffer), 0
	for i := len(name) - 1; i >= 0 && start > 0; i-- {
		if !is(name[i], letter) {
			continue
		}
		start--
		buffer[start] = name[i] | 0x20
		if word == 0 && startsWord(name, i) {
			word = start
		}
	}
	letters := buffer[start:]
	for _, length := range endingLengths[string(letters[max(0, len(letters)-2):])] {
		key := endings[string(letters[max(0, len(letters)-length):])]
		if key != Unknown {
			return key
		}
	}
	return lastWords[string(buffer[word:])]
}

func startsWord(name string, i int) bool {
	return i == 0 || !is(name[i-1], letter) || is(name[i], upper) && is(name[i-1], lower)
}
