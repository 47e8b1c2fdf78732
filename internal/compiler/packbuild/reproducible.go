package packbuild

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

// checkReproducible compares two renders. A generated key would be the same in
// every cluster, and nobody could check a digest by building the pack again.
func checkReproducible(field diag.Path, first, second objects) (problems diag.List) {
	const (
		fix   = "Random values, generated certificates and time stamps cannot go in a pack. Fix the value, or have the cluster generate it."
		shown = 5
	)
	if len(first) != len(second) {
		return diag.List{diag.Errorf(field, "the output is not reproducible: one render has %d objects, and the next %d", len(first), len(second)).WithFix(fix)}
	}
	for i, object := range first {
		fields := differences("", object.Object, second[i].Object)
		if len(fields) > shown {
			fields = append(fields[:shown], "more")
		}
		if len(fields) > 0 {
			problems.Add(diag.Errorf(field, "%s is not reproducible: two renders differ in %s", artifact.Describe(object), strings.Join(fields, ", ")).WithFix(fix))
		}
	}
	return problems
}

// differences returns the paths at which two JSON values differ.
func differences(path diag.Path, a, b any) (found []string) {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		keys := slices.Sorted(maps.Keys(a))
		if !ok || !slices.Equal(keys, slices.Sorted(maps.Keys(b))) {
			break
		}
		for _, key := range keys {
			child := path.Child(key)
			if strings.ContainsAny(key, "./") {
				child = path.Key(key)
			}
			found = append(found, differences(child, a[key], b[key])...)
		}
		return found
	case []any:
		b, ok := b.([]any)
		if !ok || len(a) != len(b) {
			break
		}
		for i := range a {
			found = append(found, differences(path.Index(i), a[i], b[i])...)
		}
		return found
	default:
		if a == b {
			return nil
		}
	}
	return []string{cmp.Or(string(path), "its top-level fields")}
}
