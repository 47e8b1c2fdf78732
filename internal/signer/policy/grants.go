package policy

import (
	"crypto/subtle"
	"net/netip"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/signer/dir"
)

// Grants is a grant file, indexed. It never changes, and keeps only hashes of tokens.
type Grants struct {
	tokens []token
	// owners lists the machines of each name and address.
	owners map[san][]*machine
}

// A Pool is what a token stands for.
type Pool struct {
	Name       string
	anyMachine bool
	grants     *Grants
}

type token struct {
	digest   []byte
	notAfter *time.Time
	pool     *Pool
}

type machine struct {
	pool      *Pool
	name      string
	addressed bool
}

// A san is a name or an address, in the one spelling under which it is compared.
type san struct {
	name    string
	address netip.Addr
}

func nameSAN(name string) san { return san{name: strings.ToLower(strings.TrimSuffix(name, "."))} }

func addressSAN(address netip.Addr) san { return san{address: address.Unmap()} }

func (s san) isAddress() bool { return s.address.IsValid() }

func (s san) String() string {
	if s.isAddress() {
		return s.address.String()
	}
	return s.name
}

// Index prepares a file that dir.Decode has returned.
func Index(file dir.GrantFile) *Grants {
	g := &Grants{owners: map[san][]*machine{}}
	for _, p := range file.Pools {
		pool := &Pool{Name: p.Name, anyMachine: p.AnyMachine, grants: g}
		for _, t := range p.Tokens {
			g.tokens = append(g.tokens, token{digest: []byte(t.Digest()), notAfter: t.NotAfter, pool: pool})
		}
		for _, m := range p.Machines {
			owner := &machine{pool: pool, name: nameSAN(m.Names[0]).name, addressed: len(m.Addresses) > 0}
			for _, name := range m.Names {
				g.owners[nameSAN(name)] = append(g.owners[nameSAN(name)], owner)
			}
			for _, address := range m.Addresses {
				g.owners[addressSAN(address)] = append(g.owners[addressSAN(address)], owner)
			}
		}
	}
	return g
}

// Authenticate finds the pool of a token. It compares the token's hash with that
// of every token of every pool, each in constant time.
func (g *Grants) Authenticate(presented string, now time.Time) (*Pool, *Refusal) {
	digest := []byte(dir.Hash(presented))
	live, ended := -1, -1
	for i, t := range g.tokens {
		match := subtle.ConstantTimeCompare(digest, t.digest)
		if t.notAfter != nil && now.After(*t.notAfter) {
			ended = subtle.ConstantTimeSelect(match, i, ended)
		} else {
			live = subtle.ConstantTimeSelect(match, i, live)
		}
	}
	switch {
	case live >= 0:
		return g.tokens[live].pool, nil
	case ended >= 0:
		t := g.tokens[ended]
		return nil, Refuse(ReasonExpiredToken, "this token of pool %s ended at %s", t.pool.Name, t.notAfter.UTC().Format(time.RFC3339))
	}
	return nil, Refuse(ReasonWrongToken, "machine.token is not a token of any pool")
}
