package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/tmpl"
)

// StandInPrefix begins every stand-in for a value that was not read.
const StandInPrefix = "sealed-"

// StandIn returns the text that stands for a value, from its stored form. It
// changes when that does, so a diff shows that the value has changed.
func StandIn(stored string) string {
	sum := sha256.Sum256([]byte(stored))
	return StandInPrefix + hex.EncodeToString(sum[:4])
}

// expander fills in the templates in a spec's own fields.
type expander struct {
	*resolver

	values map[string]Value
	// secret holds the text of each field that a secret value went into.
	secret map[diag.Path]string
	failed []diag.Path
}

// verbatim are the fields that are read before values are, or are templates of their own.
var verbatim = []string{"patches", "values", "valuesFrom", "secrets", "expression"}

// expand returns a copy of a cluster with its templates filled in.
func (e *expander) expand(tc *v1alpha1.TalosCluster) *v1alpha1.TalosCluster {
	tc = tc.DeepCopy()
	e.walk(spec, reflect.ValueOf(&tc.Spec).Elem())
	return tc
}

func (e *expander) walk(field diag.Path, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		e.walk(field, v.Elem())
	case reflect.Struct:
		for f, value := range v.Fields() {
			switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
			case f.Anonymous:
				e.walk(field, value)
			case name != "" && !slices.Contains(verbatim, name):
				e.walk(field.Child(name), value)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			e.walk(field.Index(i), v.Index(i))
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			item := reflect.New(v.Type().Elem()).Elem()
			item.Set(v.MapIndex(key))
			e.walk(field.Key(key.String()), item)
			v.SetMapIndex(key, item)
		}
	case reflect.String:
		if strings.Contains(v.String(), "{{") {
			v.SetString(e.text(field, v.String()))
		}
	default:
	}
}

func (e *expander) text(field diag.Path, source string) string {
	type data struct{ Values map[string]string }
	var out *tmpl.Output
	t, problems := tmpl.Parse(source)
	if problems == nil {
		out, problems = t.Expand(data{Texts(e.values, false)}, Names(e.values))
	}
	if problems != nil && t != nil && !tmpl.IsMissing(problems[0]) && UsesSealed(source, e.values) {
		e.cluster.Guessed = append(e.cluster.Guessed, field)
		return guess(field, StandIn(source))
	}
	for _, d := range problems {
		d.Field, d.TextLine = field, 0
		e.Add(d)
	}
	if problems != nil {
		e.failed = append(e.failed, field)
		return guess(field, StandIn(source))
	}

	text := out.String()
	if strings.Contains(text, StandInPrefix) {
		e.cluster.Guessed = append(e.cluster.Guessed, field)
		return guess(field, text)
	}
	if masked, _ := t.Expand(data{Texts(e.values, true)}, nil); masked == nil || !masked.Equal(out) {
		e.secret[field], e.cluster.Hidden = text, append(e.cluster.Hidden, spellings(text)...)
	}
	return text
}

// spellings returns the forms that the text of a field can take in a config or a message.
func spellings(text string) []string {
	forms := []string{text, strings.ToLower(text)}
	if addr, err := netip.ParseAddr(unbracket(text)); err == nil {
		forms = append(forms, addr.Unmap().String())
	} else if prefix, err := netip.ParsePrefix(text); err == nil {
		forms = append(forms, prefix.String(), prefix.Masked().String(), prefix.Addr().String())
	} else if mac, ok := parseMAC(text); ok {
		forms = append(forms, mac, strings.ReplaceAll(mac, ":", ""))
	}
	return slices.Compact(forms)
}

// tidy takes secret text out of problems, and drops those that come of a guess.
func (e *expander) tidy(problems diag.List, own int) diag.List {
	out := problems[:own]
	for _, d := range problems[own:] {
		for _, field := range slices.Sorted(maps.Keys(e.secret)) {
			name := "the value of " + string(field)
			if field == d.Field {
				name = "its value"
			}
			for _, form := range spellings(e.secret[field]) {
				// Short text is known by its quotes.
				hide := strings.NewReplacer(strconv.Quote(form), name)
				if len(form) > 3 {
					hide = strings.NewReplacer(strconv.Quote(form), name, form, name)
				}
				if d.Message = hide.Replace(d.Message); hide.Replace(d.Fix) != d.Fix {
					d.Fix = "Correct the value, which is not shown."
				}
			}
		}
		unsure := d.Severity == diag.Warning && len(e.cluster.Guessed) > 0 && strings.HasSuffix(string(d.Field), ".address")
		if !slices.Contains(e.failed, d.Field) && !slices.Contains(e.cluster.Guessed, d.Field) && !unsure {
			out = append(out, d)
		}
	}
	return out
}

var lastName = regexp.MustCompile(`(\w+)(\[[^\]]*\])?$`)

// guess returns text of the form that a field needs, in place of some that has
// a stand-in in it. Addresses are from the ranges that are kept for benchmarks
// and documentation.
func guess(field diag.Path, text string) string {
	sum := sha256.Sum256([]byte(text))
	v4 := netip.AddrFrom4([4]byte{198, 18 + sum[0]&1, sum[1], sum[2]})
	switch lastName.FindStringSubmatch(string(field))[1] {
	case "address", "initialAddress", "vip", "gateway", "nameservers":
		return v4.String()
	case "gateway6":
		return fmt.Sprintf("2001:db8::%x", sum[:2])
	case "addresses":
		return v4.String() + "/15"
	case "network":
		return v4.String() + "/32"
	case "podSubnets", "serviceSubnets":
		if strings.HasSuffix(string(field), "[0]") {
			return fmt.Sprintf("%d.%d.0.0/16", 240+len(field)%8, sum[0])
		}
		return fmt.Sprintf("2001:db8:%x:%x::/112", len(field), sum[:2])
	case "mac":
		return net.HardwareAddr(append([]byte{2}, sum[:5]...)).String()
	case "uuid":
		return fmt.Sprintf("%x-0000-0000-0000-%x", sum[:4], sum[4:10])
	case "schematicID":
		return hex.EncodeToString(sum[:])
	case "clusterEndpoint", "endpoints":
		return "https://" + StandIn(text) + ".invalid:6443"
	case "installer":
		return StandIn(text) + ".invalid/installer"
	case "disk":
		return "/dev/" + StandIn(text)
	}
	return text
}
