package tmpl

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// quoted is text that stays text even if it looks like a number.
type quoted string

// functions take what is piped into them last, as Helm's of the same names do.
// Those that can make text grow are bounded, the built-in ones included.
var functions = template.FuncMap{
	"get":     func(values map[string]string, name string) string { return values[name] },
	"hasKey":  func(values map[string]string, name string) bool { _, ok := values[name]; return ok },
	"index":   index,
	"default": func(fallback, s string) string { return cmp.Or(s, fallback) },
	"quote":   func(value any) quoted { return quoted(fmt.Sprint(value)) },

	"lower":      strings.ToLower,
	"upper":      strings.ToUpper,
	"trim":       strings.TrimSpace,
	"trimPrefix": func(prefix, s string) string { return strings.TrimPrefix(s, prefix) },
	"trimSuffix": func(suffix, s string) string { return strings.TrimSuffix(s, suffix) },
	"contains":   func(part, s string) bool { return strings.Contains(s, part) },
	"hasPrefix":  func(prefix, s string) bool { return strings.HasPrefix(s, prefix) },
	"hasSuffix":  func(suffix, s string) bool { return strings.HasSuffix(s, suffix) },
	"splitList":  func(separator, s string) []string { return strings.Split(s, separator) },
	"join":       join,
	"replace":    replace,
	"b64enc":     func(s string) (string, error) { return bounded(base64.StdEncoding.EncodeToString([]byte(s))) },
	"b64dec":     decodeBase64,

	"print":    func(args ...any) (string, error) { return bounded(fmt.Sprint(args...)) },
	"println":  func(args ...any) (string, error) { return bounded(fmt.Sprintln(args...)) },
	"printf":   printf,
	"urlquery": func(s string) (string, error) { return bounded(template.URLQueryEscaper(s)) },
	"html":     func(s string) (string, error) { return bounded(template.HTMLEscapeString(s)) },
	"js":       func(s string) (string, error) { return bounded(template.JSEscapeString(s)) },
}

// printf refuses what could be too large before it is made: a short format can
// repeat an argument, each time with a width of a million.
func printf(format string, args ...any) (string, error) {
	longest := 0
	for _, arg := range args {
		longest = max(longest, len(fmt.Sprint(arg)))
	}
	if wide.MatchString(format) {
		longest += 1_000_000
	}
	if strings.Count(format, "%")*longest > yamldoc.MaxSize {
		return "", errTooLarge
	}
	return bounded(fmt.Sprintf(format, args...))
}

// wide finds a verb whose width or precision may be more than 99.
var wide = regexp.MustCompile(`%[^a-zA-Z%]*(\d{3}|\*)`)

func bounded(s string) (string, error) {
	if len(s) > yamldoc.MaxSize {
		return "", errTooLarge
	}
	return s, nil
}

// index replaces the built-in, which takes a missing value for an empty one.
func index(collection, key any) (string, error) {
	name, isName := key.(string)
	i, isNumber := key.(int)
	switch c := collection.(type) {
	case map[string]string:
		if value, ok := c[name]; ok && isName {
			return value, nil
		}
		return "", fmt.Errorf("map has no entry for key %q", name)
	case []string:
		if isNumber && i >= 0 && i < len(c) {
			return c[i], nil
		}
	}
	return "", errors.New("there is no such item")
}

func join(separator string, items []string) (string, error) {
	if len(separator)*len(items) > yamldoc.MaxSize {
		return "", errTooLarge
	}
	return strings.Join(items, separator), nil
}

func replace(old, with, s string) (string, error) {
	if len(s)+strings.Count(s, old)*len(with) > yamldoc.MaxSize {
		return "", errTooLarge
	}
	return strings.ReplaceAll(s, old, with), nil
}

func decodeBase64(s string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(s)
	return string(data), err
}
