package dir

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"
)

// Format is the version of the grant file that this package reads and writes.
const Format = 1

// minTokenLength keeps a token out of reach of guessing. Talos's own have 23 characters.
const minTokenLength = 16

// A GrantFile says which token gets certificates for which machines.
type GrantFile struct {
	Format int    `yaml:"format"`
	Pools  []Pool `yaml:"pools"`
}

// A Pool is a set of machines that share their tokens.
type Pool struct {
	Name string `yaml:"name"`
	// Tokens are all accepted. Without any, the pool only reserves its machines' names.
	Tokens   []Token   `yaml:"tokens,omitempty"`
	Machines []Machine `yaml:"machines,omitempty"`
	// AnyMachine grants whatever belongs neither to the signer nor to another pool.
	AnyMachine bool `yaml:"anyMachine,omitempty"`
}

// A Token is a worker's machine.token. Exactly one of Token and SHA256 is set.
type Token struct {
	Token string `yaml:"token,omitempty"`
	// SHA256 is the Hash of the token.
	SHA256 string `yaml:"sha256,omitempty"`
	// NotAfter is the last moment at which the token is accepted.
	NotAfter *time.Time `yaml:"notAfter,omitempty"`
}

// A Machine is what one worker may have in its certificate. It has at least one
// name, and gets no certificate until it has an address. Several machines may
// list the same name or address, and each of them is then granted it.
type Machine struct {
	Names     []string     `yaml:"names,flow"`
	Addresses []netip.Addr `yaml:"addresses,flow,omitempty"`
}

// Hash returns the SHA-256 of a token in lower-case hexadecimal.
func Hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// Digest returns the token's Hash, in whichever form the token is given.
func (t Token) Digest() string {
	if t.Token != "" {
		return Hash(t.Token)
	}
	return strings.ToLower(t.SHA256)
}

// ValidName reports whether name is that of a single host: no wildcard, and no address.
func ValidName(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil || len(name) > 253 {
		return false
	}
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.ContainsFunc(label, foreignToNames) {
			return false
		}
	}
	return true
}

func foreignToNames(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

// check returns every problem of the file.
func (f GrantFile) check() error {
	if f.Format != Format {
		return fmt.Errorf("format: must be %d", Format)
	}
	var problems []error
	named, holder := map[string]int{}, map[string]int{}
	for i, pool := range f.Pools {
		if pool.Name == "" {
			problems = append(problems, fmt.Errorf("pools[%d].name: is required", i))
		} else if other, taken := named[pool.Name]; taken {
			problems = append(problems, fmt.Errorf("pools[%d].name: is also the name of pools[%d]", i, other))
		}
		named[pool.Name] = i
		for j, token := range pool.Tokens {
			if err := token.check(); err != nil {
				problems = append(problems, fmt.Errorf("pools[%d].tokens[%d]: %w", i, j, err))
			} else if other, taken := holder[token.Digest()]; taken && other != i {
				problems = append(problems, fmt.Errorf("pools[%d].tokens[%d]: is also a token of pools[%d]", i, j, other))
			}
			holder[token.Digest()] = i
		}
		for j, machine := range pool.Machines {
			if err := machine.check(); err != nil {
				problems = append(problems, fmt.Errorf("pools[%d].machines[%d].%w", i, j, err))
			}
		}
	}
	return errors.Join(problems...)
}

func (t Token) check() error {
	switch sum, err := hex.DecodeString(t.SHA256); {
	case (t.Token == "") == (t.SHA256 == ""):
		return errors.New("takes exactly one of token and sha256")
	case t.Token != "" && len(t.Token) < minTokenLength:
		return fmt.Errorf("a token has at least %d characters", minTokenLength)
	case t.SHA256 != "" && (err != nil || len(sum) != sha256.Size):
		return errors.New("sha256 takes 64 hexadecimal digits")
	case t.Digest() == Hash(""):
		return errors.New("sha256 is that of an empty token")
	}
	return nil
}

func (m Machine) check() error {
	if len(m.Names) == 0 {
		return errors.New("names: takes at least one name")
	}
	for i, name := range m.Names {
		if !ValidName(name) {
			return fmt.Errorf("names[%d]: is not a host name", i)
		}
	}
	for i, address := range m.Addresses {
		if !address.IsValid() || address.Zone() != "" {
			return fmt.Errorf("addresses[%d]: must be an IP address without a zone", i)
		}
	}
	return nil
}
