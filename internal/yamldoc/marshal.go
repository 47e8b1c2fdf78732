package yamldoc

import (
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Marshal is yaml.Marshal without one fault of the library. In a list item, it
// gives the wrong indentation to text of several lines that starts with white
// space, which then reads back changed or not at all. Such text is quoted.
func Marshal(value any) ([]byte, error) {
	var s shield
	shielded, changed := s.cover(reflect.ValueOf(value))
	if !changed {
		return yaml.Marshal(value)
	}
	text, err := yaml.Marshal(shielded.Interface())
	return []byte(strings.NewReplacer(s.pairs...).Replace(string(text))), err
}

// NeedsQuotes reports whether text is of the sort that the library miswrites.
func NeedsQuotes(text string) bool {
	return strings.Contains(text, "\n") && strings.ContainsAny(text[:1], " \t\n") && utf8.ValidString(text)
}

// shield holds each token that stands for some text, followed by that text in quotes.
type shield struct{ pairs []string }

// cover returns v with tokens in place of such text. It copies what it changes.
func (s *shield) cover(v reflect.Value) (reflect.Value, bool) {
	var out reflect.Value
	// change covers a part of v, and stores it in a copy of v if that changed it.
	change := func(part reflect.Value, store func(reflect.Value)) {
		covered, changed := s.cover(part)
		if changed && !out.IsValid() {
			out = shallowCopy(v)
		}
		if changed {
			store(covered)
		}
	}

	switch v.Kind() {
	case reflect.String:
		if NeedsQuotes(v.String()) {
			token := "shielded-\uE000" + strconv.Itoa(len(s.pairs)) + "\uE001"
			s.pairs, out = append(s.pairs, token, strconv.Quote(v.String())), reflect.ValueOf(token).Convert(v.Type())
		}
	case reflect.Interface:
		return s.cover(v.Elem())
	case reflect.Pointer:
		change(v.Elem(), func(c reflect.Value) { out.Elem().Set(c) })
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanInterface() {
				change(v.Field(i), func(c reflect.Value) { out.Field(i).Set(c) })
			}
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			change(v.Index(i), func(c reflect.Value) { out.Index(i).Set(c) })
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			change(value, func(c reflect.Value) { out.SetMapIndex(key, c) })
		}
	default:
	}
	return out, out.IsValid()
}

func shallowCopy(v reflect.Value) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	switch v.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(v.Type().Elem()))
	case reflect.Slice:
		out.Set(reflect.AppendSlice(out, v))
	case reflect.Map:
		out.Set(reflect.MakeMap(v.Type()))
		for key, value := range v.Seq2() {
			out.SetMapIndex(key, value)
		}
	default:
		out.Set(v)
	}
	return out
}
