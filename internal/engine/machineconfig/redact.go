package machineconfig

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// minSecret is the length below which a value is not searched for in other
// text: "true" in a secret field must not blank every "true".
const minSecret = 8

// secretWords mark a key, a flag or a variable whose value is secret.
var secretWords = []string{"token", "secret", "passw", "passphrase", "credential", "privatekey", "presharedkey", "apikey", "authkey", "accesskey"}

var separators = strings.NewReplacer("-", "", "_", "")

// secretKey reports whether everything below a map key is secret.
func secretKey(key string) bool {
	key = separators.Replace(strings.ToLower(key))
	switch key {
	case "key", "auth", "env", "environment", "variables", "content", "contents", "extramanifestheaders", "headers":
		return true
	}
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(key, word) })
}

// plainKinds are the documents whose secrets, if any, secretKey recognises.
// Every value of any other kind is treated as a secret.
var plainKinds = slices.Concat(networkKinds, []string{
	"", "EventSinkConfig", "ExistingVolumeConfig", "ExtensionServiceConfig", "HCloudVIPConfig", "HostnameConfig",
	"KmsgLogConfig", "OOMConfig", "PCIDriverRebindConfig", "RawVolumeConfig", "RegistryMirrorConfig",
	"RegistryTLSConfig", "ResolverConfig", "StaticHostConfig", "SwapVolumeConfig", "TimeSyncConfig",
	"TrustedRootsConfig", "UserVolumeConfig", "VolumeConfig", "WatchdogTimerConfig", "ZswapConfig",
})

// freeFormPaths hold text of the user's own, in which anything may be secret.
var freeFormPaths = []string{
	"machine.pods[].spec.containers[].args", "machine.pods[].spec.containers[].command",
	"machine.pods[].spec.initContainers[].args", "machine.pods[].spec.initContainers[].command",
}

// embeddedSecret finds a credential inside a longer text: a URL's user part,
// the signature of a URL, or an assignment to a name such as jointoken or password.
var embeddedSecret = regexp.MustCompile(`(?i)(://)[^/\s@]+@|((?:` + strings.Join(secretWords, "|") + `|[._-]key|\bkey|[?&]sig\b|[?&][\w-]*signature)[\w-]*"?(?:=|: +"?))[^\s&"]{8,}`)

func secretField(kind, path, value string) bool {
	if !slices.Contains(plainKinds, kind) {
		return path != "apiVersion" && path != "kind" && path != "name"
	}
	if under(path, "machine.pods") && underAny(anyIndex.ReplaceAllString(path, "[]"), freeFormPaths) {
		return true
	}
	// Certificates end in = and are long, so the pattern is spared them.
	return strings.ContainsAny(strings.TrimRight(value, "="), "@= ") && embeddedSecret.MatchString(value)
}

// HasSecrets reports whether any value is secret, however short.
func (c *Config) HasSecrets() bool {
	for _, f := range c.fields {
		if f.secret && f.value != "" {
			return true
		}
	}
	return false
}

// Secrets returns the secret values, and each line of those that have several.
func (c *Config) Secrets() []string {
	values := slices.DeleteFunc(slices.Clone(c.hidden), func(s string) bool { return len(s) < minSecret })
	for _, f := range c.fields {
		if !f.secret {
			continue
		}
		for line := range strings.Lines(f.value) {
			if line = strings.TrimSpace(line); len(line) >= minSecret {
				values = append(values, line)
			}
		}
	}
	return values
}

// Scrubber makes text from a machine safe to show. It is safe for concurrent
// use, and its zero value knows no secrets yet.
type Scrubber struct {
	mu     sync.Mutex
	values map[string]struct{}
}

// Learn adds values that Scrub must remove.
func (s *Scrubber) Learn(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values = map[string]struct{}{}
	}
	for _, value := range values {
		if len(value) >= minSecret {
			s.values[value] = struct{}{}
		}
	}
}

// keyMaterial finds what may be an encoded key, or a bootstrap or trustd token.
var keyMaterial = regexp.MustCompile(`[A-Za-z0-9+/]{42,}={1,2}|[A-Za-z0-9+/]{100,}|\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)

// Scrub returns one line of text with no secret that it knows or can
// recognise. Talos appends diffs and excerpts of the config to its errors, so
// only the first line and the bullets of an error list are kept.
func (s *Scrubber) Scrub(text string) string {
	var kept []string
	for line := range strings.Lines(text) {
		if item, ok := strings.CutPrefix(line, "\t* "); ok {
			kept = append(kept, strings.TrimSpace(item)+";")
		} else if len(kept) == 0 {
			kept = append(kept, strings.TrimSpace(line))
		}
	}
	text = strings.TrimSuffix(strings.Join(kept, " "), ";")

	s.mu.Lock()
	values := slices.Collect(maps.Keys(s.values))
	s.mu.Unlock()
	// Longest first, or a secret that contains another would be left in part.
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	for _, value := range values {
		text = strings.ReplaceAll(text, value, Redacted)
	}
	text = embeddedSecret.ReplaceAllString(text, "${1}${2}"+Redacted)
	text = keyMaterial.ReplaceAllString(text, Redacted)

	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
