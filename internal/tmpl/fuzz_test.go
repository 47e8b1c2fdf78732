package tmpl_test

import (
	"runtime"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/tmpl"
	"lemnos.dev/lemnos/internal/yamldoc"
)

func withValue(value string) any {
	return struct{ Values map[string]string }{map[string]string{"a": value}}
}

func unmarked(string) bool { return false }

func FuzzAnyTemplateExpandsOrIsExplained(f *testing.F) {
	for _, seed := range []string{
		"a: {{ .Values.a | upper | quote }}\n", "{{ range $i, $x := splitList \",\" .Values.a }}\n- {{ $i }}{{ $x }}{{ else }}b{{ end }}",
		"{{- if hasKey .Values \"b\" }}a: '{{ index .Values \"b\" }}'{{ end }}{{/* c */}}", "{{ range 3 }}{{ printf \"%5d\" . }}{{ end }}", "{{ .Other",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		parsed, problems := tmpl.Parse(source)
		var out *tmpl.Output
		if problems == nil {
			out, problems = parsed.Expand(withValue("x,y"), []string{"a"})
		}
		if problems == nil {
			if size := len(out.String()); size > yamldoc.MaxSize {
				t.Errorf("it gave %d bytes", size)
			}
			_, _, problems = out.Documents(unmarked)
		}
		for _, d := range problems {
			if d.Message == "" || d.Fix == "" {
				t.Errorf("got %#v", d)
			}
		}
	})
}

func FuzzAValueStaysOneScalar(f *testing.F) {
	for _, seed := range []string{"", "a: b\nc: d", "'\" #", "*a", "null", "\uE0000\uE001", "{{ . }}", "\n---\n"} {
		f.Add(seed)
	}
	parsed, _ := tmpl.Parse("plain: {{ .Values.a }}\nsingle: '{{ .Values.a }}'\ndouble: \"{{ .Values.a }}\"\nblock: |-\n  {{ .Values.a }}\n")
	f.Fuzz(func(t *testing.T, value string) {
		out, problems := parsed.Expand(withValue(value), nil)
		if problems != nil {
			t.Fatal(problems)
		}
		roots, _, problems := out.Documents(unmarked)
		if len(roots) != 1 || len(roots[0].Content) != 8 {
			t.Fatalf("the structure changed: %v", problems)
		}
		for key, got := range yamldoc.Pairs(roots[0]) {
			if got.Value != value || yamldoc.IsNull(got) {
				t.Errorf("%s is %q", key.Value, got.Value)
			}
		}
	})
}

func TestPrintfRefusesWhatWouldBeVastBeforeMakingIt(t *testing.T) {
	parsed, problems := tmpl.Parse(`{{ printf "` + strings.Repeat("%999999[1]d", 2000) + `" 1 }}`)
	if problems != nil {
		t.Fatal(problems)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, problems = parsed.Expand(withValue(""), nil)
	if runtime.ReadMemStats(&after); problems == nil || after.TotalAlloc-before.TotalAlloc > 8<<20 {
		t.Errorf("it allocated %d bytes, and gave %v", after.TotalAlloc-before.TotalAlloc, problems)
	}
}
