package podrun

import "testing"

func TestExpandFollowsKubernetes(t *testing.T) {
	env := map[string]string{"A": "1", "B": "$(A)", "EMPTY": ""}
	for text, want := range map[string]string{
		"[$(A)]:$(A)": "[1]:1",
		"$(B)":        "$(A)",
		"$(EMPTY)":    "",
		"$(UNSET)":    "$(UNSET)",
		"$$(A)":       "$(A)",
		"$$$(A)":      "$1",
		"$A $(A $":    "$A $(A $",
		"$()":         "$()",
	} {
		if got := expand(text, env); got != want {
			t.Errorf("expand(%q) = %q, want %q", text, got, want)
		}
	}
}
