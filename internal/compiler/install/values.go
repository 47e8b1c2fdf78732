package install

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/compiler/files"
)

// Values are settings of the chart. As in Helm, maps merge, anything else
// replaces, and nil removes a default.
type Values map[string]any

// ReadValues reads a Helm values file.
func ReadValues(path string) (Values, error) {
	var v Values
	data, err := files.Read(path, 1<<20)
	if err == nil {
		err = yaml.UnmarshalStrict(data, &v)
	}
	if err != nil {
		return nil, fmt.Errorf("read the values in %s: %w", path, err)
	}
	return v, nil
}

// Merge lays other over v.
func (v Values) Merge(other Values) {
	for key, value := range other {
		below, belowIsMap := v[key].(map[string]any)
		if above, ok := value.(map[string]any); ok && belowIsMap {
			Values(below).Merge(above)
		} else {
			v[key] = value
		}
	}
}

// Put sets the value at a path such as image.tag. A backslash keeps a dot in a key.
func (v Values) Put(path string, value any) {
	keys := pathKey.FindAllString(path, -1)
	for _, key := range slices.Backward(keys) {
		value = map[string]any{strings.ReplaceAll(key, `\.`, "."): value}
	}
	if nested, ok := value.(map[string]any); ok {
		v.Merge(nested)
	}
}

var (
	pathKey     = regexp.MustCompile(`(?:\\\.|[^.])+`)
	assignment  = regexp.MustCompile(`(?s)^([^=\[\].][^=\[\]]*)=(.*)$`)
	wholeNumber = regexp.MustCompile(`^(0|-?[1-9][0-9]*)$`)
	imageName   = regexp.MustCompile(`^((?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*)(?::(\w[\w.-]*))?(?:@(sha256:[0-9a-f]{64}))?$`)
)

// Set takes one PATH=VALUE. True, false, null, whole numbers and {a,b} mean what
// they do to Helm. All else is text, commas included, as is everything if asText.
func (v Values) Set(setting string, asText bool) error {
	m := assignment.FindStringSubmatch(setting)
	if m == nil {
		return fmt.Errorf("%q is not of the form KEY=VALUE, as in logLevel=debug; give lists of objects in a values file", setting)
	}
	if asText {
		v.Put(m[1], m[2])
	} else {
		v.Put(m[1], typed(m[2]))
	}
	return nil
}

func typed(text string) any {
	switch {
	case text == "true", text == "false":
		return text == "true"
	case text == "null":
		return nil
	case strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}"):
		list := []any{}
		for item := range strings.FieldsFuncSeq(text[1:len(text)-1], func(r rune) bool { return r == ',' }) {
			list = append(list, typed(item))
		}
		return list
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && wholeNumber.MatchString(text) {
		return n
	}
	return text
}

// SetImage takes the manager's image as REPOSITORY[:TAG][@DIGEST].
func (v Values) SetImage(image string) error {
	m := imageName.FindStringSubmatch(image)
	if m == nil {
		return fmt.Errorf("%q is not an image of the form REPOSITORY[:TAG][@sha256:DIGEST]", image)
	}
	v.Put("image", map[string]any{"repository": m[1], "tag": m[2], "digest": m[3]})
	return nil
}

// override lays values over the chart's defaults. Unlike Helm, it refuses a key
// that the chart would ignore. An empty default, or resources, takes any key.
func override(defaults, values map[string]any, prefix string) error {
	known := slices.Sorted(maps.Keys(defaults))
	open := len(known) == 0 || strings.Contains("."+prefix, ".resources.")
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		below, belowIsMap := defaults[key].(map[string]any)
		above, aboveIsMap := values[key].(map[string]any)
		switch {
		case !open && !slices.Contains(known, key):
			problems = append(problems, fmt.Errorf("the chart has no value %s%s: beside it are %s", prefix, key, strings.Join(known, ", ")))
		case values[key] == nil:
			delete(defaults, key)
		case belowIsMap && aboveIsMap:
			problems = append(problems, override(below, above, prefix+key+"."))
		case belowIsMap:
			problems = append(problems, fmt.Errorf("the value %s%s must be a map", prefix, key))
		default:
			defaults[key] = values[key]
		}
	}
	return errors.Join(problems...)
}
