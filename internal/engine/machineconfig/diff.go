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

// Line returns the change as one line of a diff.
func (c Change) Line() string {
	switch {
	case c.Op == Add:
		return "+ " + c.Path + ": " + c.New
	case c.Op == Remove:
		return "- " + c.Path + ": " + c.Old
	case c.Old == "" && c.New == "":
		return "~ " + c.Path
	}
	return "~ " + c.Path + ": " + c.Old + " -> " + c.New
}

// Diff lists the fields that differ. It has no context lines, which is where
// Talos's own diffs leak keys, and it redacts a value both for the field it is
// in and for containing any secret of either config.
func Diff(from, to *Config) []Change {
	removed, added := missing(from, to), missing(to, from)
	if r, a := dropShifted(removed, added); len(r)+len(a) > 0 {
		removed, added = r, a
	}
	v := newVeil(from, to)

	var changes []Change
	for _, f := range added {
		change := Change{Op: Add, Path: v.name(f), New: v.value(f)}
		if i := slices.IndexFunc(removed, func(old field) bool { return old.name() == f.name() }); i >= 0 {
			change.Op, change.Old = Replace, v.value(removed[i])
			// What a secret replaces was most likely one too.
			if change.Old == Redacted || change.New == Redacted {
				change.Old, change.New = Redacted, Redacted
			}
			removed = slices.Delete(removed, i, i+1)
		}
		changes = append(changes, change)
	}
	for _, f := range removed {
		change := Change{Op: Remove, Path: v.name(f), Old: v.value(f)}
		if slices.ContainsFunc(to.fields, func(other field) bool { return v.hides(other) && unplaced(other).path == unplaced(f).path }) {
			change.Old = Redacted
		}
		changes = append(changes, change)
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

func unplaced(f field) field {
	f.path = lastIndex.ReplaceAllString(f.path, "[]")
	return f
}

// dropShifted leaves out the items of a plain list that only moved, so that
// one insertion is one line.
func dropShifted(removed, added []field) (stillRemoved, stillAdded []field) {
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

// veil keeps the secrets of some configs from being shown.
type veil struct{ secrets, hidden []string }

// minHidden is the length from which hidden text is looked for inside other text.
const minHidden = 6

func newVeil(configs ...*Config) veil {
	var v veil
	for _, c := range configs {
		v.secrets, v.hidden = append(v.secrets, c.Secrets()...), append(v.hidden, c.hidden...)
	}
	// Hiding every true and false would hide nothing but the diff.
	v.hidden = slices.DeleteFunc(v.hidden, func(s string) bool { return s == "" || s == "true" || s == "false" })
	slices.SortFunc(v.hidden, func(a, b string) int { return len(b) - len(a) })
	return v
}

func (v veil) hides(f field) bool {
	return slices.ContainsFunc(v.hidden, func(s string) bool { return f.value == s || len(s) >= minHidden && strings.Contains(f.value, s) })
}

func (v veil) value(f field) string {
	if f.secret || v.hides(f) || slices.ContainsFunc(v.secrets, func(s string) bool { return strings.Contains(f.value, s) }) {
		return Redacted
	}
	return Shorten(f.value)
}

// name hides a secret that is a key, or the name of a document.
func (v veil) name(f field) string {
	name := f.name()
	for _, s := range v.hidden {
		if len(s) >= minHidden {
			name = strings.ReplaceAll(name, s, Redacted)
		}
	}
	return name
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
