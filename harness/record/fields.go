package record

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/record/internal/search"
	"github.com/settle-harness/settle/harness/record/internal/shape"
	"github.com/settle-harness/settle/harness/trace"
)

// MaskField returns the JSON of a field with its credentials masked, and learns them. Those are the
// data of a Secret, kubectl's copy of a whole object, and what has a credential's name or shape.
//
// The result does not depend on what has been learned, so a field that stays the same never seems to change.
func (s *Secrets) MaskField(object trace.Ref, path trace.Path, value gjson.Result) string {
	return fieldMasker{Secrets: s, object: object}.mask(path, value)
}

// LearnObjects adds the credentials in the user's own objects, and declares their names, keys and plain words public.
func (s *Secrets) LearnObjects(objects ...*unstructured.Unstructured) {
	for _, object := range objects {
		ref := trace.Ref{Group: object.GroupVersionKind().Group, Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
		var text []byte
		if !ref.IsCRD() {
			text, _ = object.MarshalJSON() // What cannot be encoded cannot be applied either.
		}
		s.LearnJSON(ref, text)
	}
}

// LearnJSON is like [Secrets.LearnObjects] for the JSON of one object, or of a patch to it.
func (s *Secrets) LearnJSON(object trace.Ref, text []byte) {
	s.Publish(object.Group, object.Kind, object.Namespace, object.Name)
	fieldMasker{Secrets: s, object: object, byUser: true}.mask("", gjson.ParseBytes(text))
}

// fieldMasker masks the fields of one object.
type fieldMasker struct {
	*Secrets

	object trace.Ref
	byUser bool
}

func (m fieldMasker) mask(path trace.Path, value gjson.Result) string {
	switch value.Type {
	case gjson.JSON:
		return m.maskMembers(path, value)
	case gjson.String, gjson.Number:
		return m.maskScalar(path, value)
	case gjson.Null, gjson.False, gjson.True:
	}
	return value.Raw
}

func (m fieldMasker) maskMembers(path trace.Path, value gjson.Result) string {
	var members []string
	changed, flag := false, ""
	value.ForEach(func(key, member gjson.Result) bool {
		at, label := path, ""
		switch {
		case value.IsObject():
			at, label = path.Child(key.Str), key.Raw+":"
			if m.byUser {
				m.Publish(key.Str)
			}
		case member.IsObject():
			at = path.Item(cmp.Or(member.Get("name").Str, member.Get("key").Str))
		case flag != "" && !strings.HasPrefix(member.Str, "-"):
			at = path.Item(flag)
		}
		flag = ""
		if strings.HasPrefix(member.Str, "-") && !strings.ContainsAny(member.Str, "= ") {
			flag = member.Str
		}
		masked := m.mask(at, member)
		members, changed = append(members, label+masked), changed || masked != member.Raw
		return true
	})
	if !changed {
		return value.Raw
	}
	whole := strings.TrimSpace(value.Raw)
	return whole[:1] + strings.Join(members, ",") + whole[len(whole)-1:]
}

func (m fieldMasker) maskScalar(path trace.Path, value gjson.Result) string {
	text := value.String()
	parent, name := splitPath(path)
	key := keyAt(parent, name)
	switch {
	case m.object.Is("", "Secret") && path.Under("data"):
		decoded, _ := base64.StdEncoding.DecodeString(text) // The API server refuses anything else.
		m.learnEntry(name, string(decoded))
	case path.Under("stringData"), strings.HasSuffix(string(parent), ".stringData"):
		m.learnEntry(name, text)
	case name == "kubectl.kubernetes.io/last-applied-configuration":
	case key.Holds(text):
		m.Learn(text)
	default:
		m.learnOrdinary(key, name, text)
		return m.maskShapes(value)
	}
	return `"` + m.seal(value.Raw) + `"`
}

// learnOrdinary learns from a field that is not a credential as a whole.
func (m fieldMasker) learnOrdinary(key shape.Key, name, text string) {
	switch {
	case name == "image" && !strings.Contains(text, "://"):
		m.Publish(text)
	case key == shape.Ambiguous && shape.IsGenerated(text):
		m.LearnVariable(name, text) // It is a credential, unless an object has that name.
	case m.byUser && shape.IsWord(text):
		m.study(input{reader: "word", text: text}, func(l *lesson) { l.words[text] = inManifest })
	}
}

func (m fieldMasker) maskShapes(value gjson.Result) string {
	var spans []span
	search.Readings(value.Str, func(r *search.Reading) {
		shape.Find(r.Text, func(start, end int) { spans = append(spans, span{r.Origin(start), r.Origin(end)}) })
	})
	if spans == nil {
		return value.Raw
	}
	m.study(input{reader: "text", text: value.Str}, func(l *lesson) { l.shaped(value.Str) })
	return string(gjson.AppendJSONString(nil, m.hide(value.Str, spans)))
}

// splitPath returns the last key or item name of a path, and the path before it.
func splitPath(path trace.Path) (parent trace.Path, name string) {
	text, isItem := strings.CutSuffix(string(path), "]")
	separator := byte('.')
	if isItem {
		separator = '['
	}
	at := strings.LastIndexByte(text, separator)
	return trace.Path(text[:max(at, 0)]), text[at+1:]
}

// keyAt returns what a field's name, and that of its parent, say about its value.
func keyAt(parent trace.Path, name string) shape.Key {
	_, parentName := splitPath(parent)
	switch {
	case strings.HasSuffix(parentName, "Ref"), strings.HasSuffix(parentName, "Selector"):
		return shape.Descriptive
	case name == "value", parentName == "passwords":
		return shape.KeyOf(parentName)
	}
	return shape.KeyOf(name)
}
