package scaffold

import (
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// text writes s on one line so that any YAML reader gets the same text back,
// and not a number, a boolean or a comment.
func text(s string) string {
	printable := !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
	// YAML 1.1 gives << and = a meaning that the encoder overlooks.
	if plain, err := yaml.Marshal(s); err == nil && string(plain) == s+"\n" && printable && s != "<<" && s != "=" {
		return s
	}
	if printable && strings.ContainsAny(s, `"\`) {
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return strconv.Quote(s)
}

// fitsBlock reports whether a block scalar, which has no escapes, can hold s.
func fitsBlock(s string) bool {
	return strings.TrimSpace(s) != "" &&
		!strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) })
}

// block writes s as a literal block scalar, two spaces deeper than its key.
func block(s, indent string) string {
	var b strings.Builder
	b.WriteString("|")
	if strings.ContainsAny(s[:1], " \t\n") {
		b.WriteString("2")
	}
	switch {
	case !strings.HasSuffix(s, "\n"):
		b.WriteString("-")
		s += "\n"
	case strings.HasSuffix(s, "\n\n"):
		b.WriteString("+")
	}
	b.WriteString("\n")
	for line := range strings.Lines(s) {
		if line != "\n" {
			b.WriteString(indent)
		}
		b.WriteString(line)
	}
	return b.String()
}
