package cli

import (
	"encoding/json"
	"errors"
	"fmt"

	"lemnos.dev/lemnos/internal/diag"
)

// outputFormat is the value of the -o flag.
type outputFormat string

const (
	outputText outputFormat = "text"
	outputJSON outputFormat = "json"
)

func (f *outputFormat) String() string { return string(*f) }
func (f *outputFormat) Type() string   { return "format" }

func (f *outputFormat) Set(s string) error {
	if s != string(outputText) && s != string(outputJSON) {
		return errors.New("use text or json")
	}
	*f = outputFormat(s)
	return nil
}

// wantsJSON reports whether results are to be printed as JSON.
func (a *app) wantsJSON() bool { return a.output == outputJSON }

// printJSON writes a result to standard output.
func (a *app) printJSON(result any) error {
	encoder := json.NewEncoder(a.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return fmt.Errorf("write the result: %w", err)
	}
	return nil
}

// printWarnings writes problems that did not stop the command.
func (a *app) printWarnings(warnings diag.List) {
	for _, d := range warnings {
		fmt.Fprintln(a.Err, d)
	}
}

// verdict is how every command reports its input as JSON, when that is all it
// has to report.
type verdict struct {
	Valid       bool      `json:"valid"`
	Diagnostics diag.List `json:"diagnostics"`
}

// printProblems writes the problems that stopped a command.
func (a *app) printProblems(problems diag.List) error {
	if a.wantsJSON() {
		return a.printJSON(verdict{Diagnostics: problems})
	}
	summary := countOf(problems.Count(diag.Error), "error")
	if n := problems.Count(diag.Warning); n > 0 {
		summary += " and " + countOf(n, "warning")
	}
	fmt.Fprintf(a.Err, "%v\n\nFound %s. Nothing was changed.\n", problems, summary)
	return nil
}

// countOf returns, for example, "1 node" or "3 nodes".
func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
