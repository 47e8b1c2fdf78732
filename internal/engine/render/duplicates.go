package render

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/diag"
)

// duplicates finds the lists in which an item occurs twice. Merging appends to
// lists, so that is what a patch that was meant to replace one leaves behind.
func duplicates(d *draft) []finding {
	var findings []finding
	for _, doc := range d.all {
		var paths []string
		for _, keys := range repeatedIn(reflect.ValueOf(doc)) {
			// Command lines repeat themselves for good reasons.
			if !slices.Contains(keys, "args") && !slices.Contains(keys, "command") {
				paths = append(paths, strings.Join(keys, "."))
			}
		}
		slices.Sort(paths)
		for _, path := range slices.Compact(paths) {
			findings = append(findings, finding{
				severity: diag.Warning,
				path:     path,
				// Talos itself adds the endpoint to the API server's names.
				ofPatches: true,
				message:   inDocument(path, doc) + " holds the same item twice, since patches append to lists",
				fix:       "Leave out what an earlier layer already has, or begin the list with the item `$patch: replace`.",
			})
		}
	}
	return findings
}

// repeatedIn returns the keys that lead to each list under v with a repeated item.
func repeatedIn(v reflect.Value) (paths [][]string) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return repeatedIn(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				for _, path := range repeatedIn(field) {
					paths = append(paths, append(appendKey(nil, yamlKey(v.Type().Field(i))), path...))
				}
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			for _, path := range repeatedIn(value) {
				paths = append(paths, append([]string{fmt.Sprint(key)}, path...))
			}
		}
	case reflect.Slice:
		if v.Len() == 0 || v.Type().Elem().Kind() == reflect.Uint8 {
			return nil
		}
		if hasRepeat(v) {
			paths = append(paths, nil)
		}
		for i := range v.Len() {
			paths = append(paths, repeatedIn(v.Index(i))...)
		}
	default:
	}
	return paths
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
