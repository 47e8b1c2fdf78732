package policy_test

import (
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/signer/dir"
)

func TestAuthenticate(t *testing.T) {
	const old, current, hashed = "old.0123456789abcdef", "new.0123456789abcdef", "hashed.0123456789abcdef"
	grants := index(t, `
format: 1
pools:
- {name: blue, tokens: [{token: `+old+`, notAfter: 2030-01-01T00:00:00Z}, {token: `+current+`}]}
- {name: reserved}
- {name: green, tokens: [{sha256: `+strings.ToUpper(dir.Hash(hashed))+`}, {token: `+hashed+`, notAfter: 2020-01-01T00:00:00Z}]}
`)
	end := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		token string
		now   time.Time
		want  string
	}{
		"the old token during the overlap": {old, end, "blue"},
		"the new token during the overlap": {current, end, "blue"},
		"the old token after it":           {old, end.Add(1), "ExpiredToken"},
		"the new token after it":           {current, end.Add(1), "blue"},
		"a live entry beats an ended one":  {hashed, end, "green"},
		"a hash is no token":               {dir.Hash(hashed), end, "WrongToken"},
		"a prefix":                         {current[:len(current)-1], end, "WrongToken"},
		"another case":                     {strings.ToUpper(current), end, "WrongToken"},
		"none":                             {"", end, "WrongToken"},
	} {
		t.Run(name, func(t *testing.T) {
			switch p, refusal := grants.Authenticate(c.token, c.now); {
			case refusal == nil && p.Name != c.want:
				t.Errorf("got pool %s, want %s", p.Name, c.want)
			case refusal != nil && (string(refusal.Reason) != c.want || strings.Contains(refusal.Detail, "0123456789")):
				t.Errorf("got %v, want %s and no token", refusal, c.want)
			}
		})
	}
}
