package talhelper

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A marker is a word that stands for an action of a Lemnos template. Text with
// markers can be parsed, compared and rewritten as any YAML, and holds no
// secret. Everything that the importer writes is made from such text.
var marker = regexp.MustCompile(`zqmark\d+zq`)

// action is what a marker stands for: a variable, or else code.
type action struct {
	variable *variable
	code     string
}

func (im *importer) mark(a action) string {
	m, ok := im.markers[a]
	if !ok {
		m = "zqmark" + strconv.Itoa(len(im.markers)) + "zq"
		im.markers[a], im.actions[m] = m, a
	}
	return m
}

// replaceVariables rewrites the markers of the variables for which with is true.
func (im *importer) replaceVariables(text string, with func(*variable) (string, bool)) string {
	return marker.ReplaceAllStringFunc(text, func(m string) string {
		if v := im.actions[m].variable; v != nil {
			if s, ok := with(v); ok {
				return s
			}
		}
		return m
	})
}

// count notes the variables that a source uses.
func (im *importer) count(marked string) {
	for _, m := range marker.FindAllString(marked, -1) {
		if v := im.actions[m].variable; v != nil {
			if v.uses++; v.secret && v.uses == 1 {
				im.hidden = append(im.hidden, v.value)
			}
		}
	}
}

// settle puts in the values that need not stay variables: those that are no
// secret, and are used once or are versions.
func (im *importer) settle(marked string) string {
	return im.replaceVariables(marked, func(v *variable) (string, bool) {
		return v.value, !v.secret && (v.uses < 2 || im.inlineValues || versionName.MatchString(v.name))
	})
}

// reveal puts in the values of the variables that are no secret.
func (im *importer) reveal(marked string) string {
	return im.replaceVariables(marked, func(v *variable) (string, bool) { return v.value, !v.secret })
}

// shown returns marked text in a form for messages.
func (im *importer) shown(marked string) string {
	return im.replaceVariables(im.reveal(marked), func(v *variable) (string, bool) { return "${" + v.name + "}", true })
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// spell turns marked text into a Lemnos template, and tells use its variables.
func (im *importer) spell(marked string, use func(*variable)) string {
	values := ".Values"
	for _, m := range marker.FindAllString(marked, -1) {
		if code := im.actions[m].code; strings.HasPrefix(code, "range ") || strings.HasPrefix(code, "with ") {
			values = "$.Values"
		}
	}
	marked = strings.ReplaceAll(marked, "{{", `{{ "{{" }}`)
	marked = strings.ReplaceAll(marked, "{zqmark", `{{ "{" }}zqmark`)
	return marker.ReplaceAllStringFunc(marked, func(m string) string {
		a, ok := im.actions[m]
		switch {
		case !ok:
			return m
		case a.variable == nil:
			return "{{ " + a.code + " }}"
		}
		if use(a.variable); identifier.MatchString(a.variable.name) {
			return "{{ " + values + "." + a.variable.name + " }}"
		}
		return fmt.Sprintf("{{ index %s %q }}", values, a.variable.name)
	})
}

// marked returns the text of a scalar, with markers for its variables.
func (im *importer) marked(n *yaml.Node) string {
	if n == nil {
		return ""
	}
	if text, ok := im.markedText[n]; ok {
		return im.settle(text)
	}
	return n.Value
}

func (im *importer) texts(nodes []*yaml.Node) []string {
	var out []string
	for _, n := range nodes {
		out = append(out, im.marked(n))
	}
	return out
}

// markedTree returns a copy of n with markers for its variables, in block style.
func (im *importer) markedTree(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: im.marked(n)}
	if out.Value != n.Value {
		// A template's unquoted value becomes a number if it looks like one.
		if out.Tag = "!!str"; n.ShortTag() == "!!str" && (&yaml.Node{Kind: yaml.ScalarNode, Value: n.Value}).ShortTag() != "!!str" {
			out.Style = yaml.DoubleQuotedStyle
		}
	}
	for _, child := range n.Content {
		out.Content = append(out.Content, im.markedTree(child))
	}
	return out
}

// rewriteText changes every string that can be set under v, except in the
// fields with the given names.
func rewriteText(v reflect.Value, change func(string) string, except map[string]bool) {
	switch v.Kind() {
	case reflect.Pointer:
		rewriteText(v.Elem(), change, except)
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(rewritten(v.Elem(), change, except))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.IsExported() && !except[f.Name] {
				rewriteText(v.Field(i), change, except)
			}
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			v.SetBytes([]byte(change(string(v.Bytes()))))
			return
		}
		for i := range v.Len() {
			rewriteText(v.Index(i), change, except)
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			v.SetMapIndex(key, rewritten(v.MapIndex(key), change, except))
		}
	case reflect.String:
		v.SetString(change(v.String()))
	default:
	}
}

func rewritten(v reflect.Value, change func(string) string, except map[string]bool) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	rewriteText(out, change, except)
	return out
}
