package machineconfig

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Redacted stands in for a value that must not be shown.
const Redacted = "(redacted)"

// maxShown is the length beyond which a value is cut short in a diff.
const maxShown = 200

// Op is what a Change does to a field.
type Op string

// The kinds of change.
const (
	Add     Op = "add"
	Remove  Op = "remove"
	Replace Op = "replace"
)

// Change is one changed field. Its values are safe to show.
type Change struct {
	Op Op `json:"op"`
	// Path names the field, after its document's kind and name unless that is
	// the v1alpha1 document.
	Path string `json:"path"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

// Diff lists the fields that differ. It has no context lines, which is where
// Talos's own diffs leak keys, and it redacts a value both for the field it is
// in and for containing any secret of either config.
func Diff(from, to *Config) []Change {
	removed, added := missing(from, to), missing(to, from)
	if r, a := dropShifted(removed, added); len(r)+len(a) > 0 {
		removed, added = r, a
	}
	secrets := slices.Concat(from.Secrets(), to.Secrets())

	var changes []Change
	for _, f := range added {
		change := Change{Op: Add, Path: f.name(), New: f.shown(secrets)}
		if i := slices.IndexFunc(removed, func(old field) bool { return old.name() == change.Path }); i >= 0 {
			change.Op, change.Old = Replace, removed[i].shown(secrets)
			removed = slices.Delete(removed, i, i+1)
		}
		changes = append(changes, change)
	}
	for _, f := range removed {
		changes = append(changes, Change{Op: Remove, Path: f.name(), Old: f.shown(secrets)})
	}
	changes = dropPlaceholders(changes)

	if len(changes) == 0 && from.hash != to.hash {
		return []Change{{Op: Replace, Path: "the order of documents"}}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

var (
	anyIndex  = regexp.MustCompile(`\[\d+\]`)
	lastIndex = regexp.MustCompile(`\[\d+\]$`)
)

// dropShifted leaves out the items of a plain list that only moved, so that
// one insertion is one line.
func dropShifted(removed, added []field) (stillRemoved, stillAdded []field) {
	unplaced := func(f field) field {
		f.path = lastIndex.ReplaceAllString(f.path, "[]")
		return f
	}
	stillRemoved = slices.Clone(removed)
	for _, f := range added {
		if i := slices.IndexFunc(stillRemoved, func(old field) bool { return unplaced(old) == unplaced(f) }); i >= 0 {
			stillRemoved = slices.Delete(stillRemoved, i, i+1)
		} else {
			stillAdded = append(stillAdded, f)
		}
	}
	return stillRemoved, stillAdded
}

// dropPlaceholders leaves out an empty map or list that merely gained its
// first entry or lost its last.
func dropPlaceholders(changes []Change) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool {
		if value := c.Old + c.New; value != "{}" && value != "[]" {
			return false
		}
		return slices.ContainsFunc(changes, func(other Change) bool { return other.Path != c.Path && under(other.Path, c.Path) })
	})
}

func (f field) name() string {
	if f.document == "" {
		return f.path
	}
	return printable(f.document) + ": " + f.path
}

func (f field) shown(secrets []string) string {
	if f.secret || slices.ContainsFunc(secrets, func(s string) bool { return strings.Contains(f.value, s) }) {
		return Redacted
	}
	return Shorten(f.value)
}

// Shorten makes a value that is no secret fit one line of a diff.
func Shorten(value string) string {
	if runes := []rune(value); len(runes) > maxShown {
		return printable(string(runes[:maxShown])) + "…"
	}
	return printable(value)
}

// printable quotes text that a terminal would otherwise act on or hide.
func printable(s string) string {
	if s == "" || strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}
