package render

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config"
	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

const fixInvalid = "Correct it, or move it to the nodes that it is meant for."

// finding is a problem in a config, before it is traced to its cause.
type finding struct {
	severity diag.Severity
	// path is the dotted path in the machine config, if it is known.
	path         string
	message, fix string
	// setting is the field to blame, if no patch is. The default is the node.
	setting diag.Path
}

func (f finding) isError() bool { return f.severity == diag.Error }

// mode tells Talos's validator what a node runs on.
type mode struct{ container bool }

func (m mode) RequiresInstall() bool { return !m.container }
func (m mode) InContainer() bool     { return m.container }

func (m mode) String() string {
	if m.container {
		return "container"
	}
	return "metal"
}

// validate runs Talos's own validator over a finished config.
func (r *Renderer) validate(n *cluster.Node, cfg config.Provider) []finding {
	var findings []finding
	warnings, err := cfg.Validate(mode{n.Container})
	for _, message := range flatten(err) {
		f := finding{severity: diag.Error, message: "Talos would refuse the config: " + message, fix: fixInvalid}
		switch {
		case strings.Contains(message, "virtual (shared) IP"):
			f.path = "machine.network.interfaces.vip"
		case strings.Contains(message, "either install disk or diskSelector"):
			f.message, f.setting = "no install disk is set", "spec.install"
			f.fix = "Set install.disk or install.diskSelector. A node with runtime: container needs neither."
		}
		findings = append(findings, f)
	}
	for _, message := range warnings {
		findings = append(findings, finding{severity: diag.Warning, message: "Talos warns: " + oneLine(message), fix: fixInvalid})
	}

	if vip := r.cluster.VIP; vip.IsValid() && n.Role == cluster.ControlPlane && !slices.Contains(vips(cfg), vip) {
		findings = append(findings, finding{
			severity: diag.Error,
			message:  "the patch puts another VIP on the link that should carry " + vip.String(),
			fix:      "Keep either the patch's VIP or spec.controlPlane.vip, or pick another link with vipLink.",
		})
	}
	return findings
}

// flatten splits the validator's nested lists of errors into single messages,
// each keeping the name of its document.
func flatten(err error) []string {
	var children []error
	switch e := err.(type) { //nolint:errorlint // The walk is over the tree itself, one level at a time.
	case nil:
		return nil
	case interface{ WrappedErrors() []error }:
		children = e.WrappedErrors()
	case interface{ Unwrap() []error }:
		children = e.Unwrap()
	}
	var messages []string
	for _, child := range children {
		messages = append(messages, flatten(child)...)
	}
	if children != nil {
		return messages
	}

	if inner := errors.Unwrap(err); inner != nil {
		if prefix, ok := strings.CutSuffix(err.Error(), inner.Error()); ok {
			for _, m := range flatten(inner) {
				messages = append(messages, strings.TrimPrefix(prefix, "v1alpha1.Config: ")+m)
			}
			return messages
		}
	}
	return []string{oneLine(err.Error())}
}

// duplicates finds the lists in which an item occurs twice. Merging appends to
// lists, so that is what a patch that was meant to replace one leaves behind.
func duplicates(cfg config.Provider) []finding {
	var findings []finding
	for _, doc := range cfg.Documents() {
		repeatedIn(reflect.ValueOf(doc), nil, func(path string) {
			where := path
			if _, main := doc.(*talos.Config); !main {
				where += " of " + documentName(doc)
			}
			findings = append(findings, finding{
				severity: diag.Warning,
				path:     path,
				message:  where + " holds the same item twice, since patches append to lists",
				fix:      "Leave out what an earlier layer already has, or replace the list with a JSON patch.",
			})
		})
	}
	return slices.Compact(findings)
}

func documentName(doc documents.Document) string {
	if named, ok := doc.(documents.NamedDocument); ok {
		return doc.Kind() + " " + named.Name()
	}
	return doc.Kind()
}

// repeatedIn reports the path of each list under v that has a repeated item.
func repeatedIn(v reflect.Value, path []string, report func(path string)) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		repeatedIn(v.Elem(), path, report)
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() && !field.IsZero() {
				repeatedIn(field, appendKey(path, yamlKey(v.Type().Field(i))), report)
			}
		}
	case reflect.Map:
		entries := map[string]reflect.Value{}
		for key, value := range v.Seq2() {
			entries[fmt.Sprint(key)] = value
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			repeatedIn(entries[key], appendKey(path, key), report)
		}
	case reflect.Slice:
		// Bytes and command lines repeat themselves for good reasons.
		if v.Type().Elem().Kind() == reflect.Uint8 || slices.Contains(path, "args") || slices.Contains(path, "command") {
			return
		}
		if hasRepeat(v) {
			report(strings.Join(path, "."))
		}
		for _, item := range v.Seq2() {
			repeatedIn(item, path, report)
		}
	default:
	}
}

func hasRepeat(list reflect.Value) bool {
	// Comparing all pairs of a longer list would be slow for a mere warning.
	const longest = 256
	for i := range min(list.Len(), longest) {
		for j := range i {
			if reflect.DeepEqual(list.Index(i).Interface(), list.Index(j).Interface()) {
				return true
			}
		}
	}
	return false
}

// yamlKey returns the key of a struct field, which is empty if it is inlined.
func yamlKey(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return key
}

func appendKey(path []string, key string) []string {
	if key == "" {
		return path
	}
	return append(slices.Clip(path), key)
}
