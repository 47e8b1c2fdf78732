package yamldoc

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
)

var (
	misplacedNBSP = regexp.MustCompile(`(?m):\x{a0}|^[ -]*\x{a0}`)
	falseEntry    = regexp.MustCompile(`^(\x{a0}|-\x{a0}|\S+:\x{a0})`)
)

func nbspProblem(line int) diag.List {
	return problem(line, "invalid YAML: a no-break space stands where a space belongs",
		"Retype the spaces on this line. Text copied from a web page often has them.")
}

// findLookalikes refuses what parses, but not as it looks: an invisible character
// is a letter to YAML, so it changes a key or turns an entry into text.
func findLookalikes(root *yaml.Node) diag.List {
	for n := range All(root) {
		for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			switch key, value := n.Content[i], n.Content[i+1]; {
			case key.Style == 0 && strings.Trim(key.Value, "\u00a0") != key.Value:
				return nbspProblem(key.Line)
			case key.Style == 0 && strings.ContainsAny(key.Value, "\u200b\ufeff"):
				return problem(key.Line, "a key holds an invisible character", "Retype the line. Text that was copied or joined often has them.")
			case value.Style == 0 && value.Line > key.Line && falseEntry.MatchString(value.Value):
				return nbspProblem(value.Line)
			}
		}
	}
	return nil
}
