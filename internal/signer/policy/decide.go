package policy

import (
	"crypto/x509"
	"net/netip"
	"slices"

	"lemnos.dev/lemnos/internal/signer/dir"
)

// Decide returns what the pool's token gets for a request: a part of what was
// asked for, and nothing that the signer's own certificate covers.
func (p *Pool) Decide(request Request, signer *x509.Certificate) (dir.Subject, *Refusal) {
	var asked []san
	for _, s := range request.sans() {
		switch {
		case signer.VerifyHostname(s.String()) != nil:
			asked = append(asked, s)
		case !s.local():
			return dir.Subject{}, Refuse(ReasonForeignName, "the CSR asks for %s, which is the signer's own", listedAs(s, signer))
		}
	}

	mine := func(m *machine) bool { return m.pool == p }
	other := func(*machine) bool { return true }
	if !p.anyMachine {
		caller, refusal := p.identify(asked)
		if refusal != nil {
			return dir.Subject{}, refusal
		}
		mine = func(m *machine) bool { return m == caller }
		// A machine may be listed again with more than this token's grant, which is then left out.
		other = func(m *machine) bool { return m.name != caller.name }
	}

	var granted []san
	for _, s := range asked {
		switch owners := p.grants.owners[s]; {
		case slices.ContainsFunc(owners, mine), len(owners) == 0 && p.anyMachine:
			granted = append(granted, s)
		case slices.ContainsFunc(owners, other) && !s.local():
			return dir.Subject{}, Refuse(ReasonForeignName, "the CSR asks for %s, which belongs to another machine", s)
		}
	}
	if len(granted) == 0 || granted[0].isAddress() {
		return dir.Subject{}, Refuse(ReasonUnknownMachine, "the CSR has no host name that can be granted")
	}
	return subjectOf(granted), nil
}

// identify finds the machine of the pool that has a name and an address among asked.
func (p *Pool) identify(asked []san) (*machine, *Refusal) {
	var named *machine
	for _, s := range asked {
		for _, m := range p.grants.owners[s] {
			if m.pool != p {
				continue
			}
			if s.isAddress() {
				if slices.ContainsFunc(asked, func(n san) bool { return !n.isAddress() && slices.Contains(p.grants.owners[n], m) }) {
					return m, nil
				}
			} else if named == nil {
				named = m
			}
		}
	}
	switch {
	case named == nil:
		return nil, Refuse(ReasonUnknownMachine, "the CSR names no machine of pool %s", p.Name)
	case !named.addressed:
		return nil, Refuse(ReasonNoAddressYet, "no address of %s is known yet; try again", named.name)
	}
	return nil, Refuse(ReasonWrongAddress, "the CSR has none of the addresses of %s", named.name)
}

// sans lists each thing that the request asks for once: its common name, its
// other names, then its addresses. Wildcards and malformed names are left out.
func (r Request) sans() []san {
	var all []san
	add := func(s san) {
		if (s.isAddress() || dir.ValidName(s.name)) && !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	add(nameSAN(r.CommonName))
	for _, name := range r.Names {
		add(nameSAN(name))
	}
	for _, address := range r.Addresses {
		add(addressSAN(address))
	}
	return all
}

// local reports whether any host may have s, so that asking for it is no claim
// to be someone else.
func (s san) local() bool {
	return s.name == "localhost" || s.address.IsLoopback() || s.address.IsLinkLocalUnicast()
}

// listedAs spells s as the certificate does, which for a name may be a wildcard.
func listedAs(s san, cert *x509.Certificate) string {
	for _, name := range cert.DNSNames {
		if (&x509.Certificate{DNSNames: []string{name}}).VerifyHostname(s.name) == nil {
			return name
		}
	}
	return s.String()
}

func subjectOf(granted []san) dir.Subject {
	var names []string
	var addresses []netip.Addr
	for _, s := range granted {
		if s.isAddress() {
			addresses = append(addresses, s.address)
		} else {
			names = append(names, s.name)
		}
	}
	return dir.Subject{CommonName: names[0], Names: names, Addresses: addresses}
}
