package policy_test

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/signer/dir"
	"lemnos.dev/lemnos/internal/signer/policy"
)

const grantFile = `
format: 1
pools:
- name: blue
  tokens: [{token: blue.0123456789abcdef}]
  machines:
  - {names: [blue-1, Blue-1.example.com], addresses: [192.0.2.1, "2001:db8::1"]}
  - {names: [blue-2], addresses: [192.0.2.2]}
  - {names: [blue-new]}
  - {names: [blue-reused], addresses: [192.0.2.11]}
  - {names: [blue-odd, api.example.com], addresses: [192.0.2.4, 192.0.2.100]}
  - {names: [moving], addresses: [192.0.2.20]}
- name: green
  tokens: [{token: green.0123456789abcdef}]
  machines:
  - {names: [green-1], addresses: [192.0.2.11]}
  - {names: [green-2], addresses: [192.0.2.12]}
  - {names: [moving], addresses: [192.0.2.20, 192.0.2.21]}
- name: empty
  tokens: [{token: empty.0123456789abcdef}]
- name: open
  anyMachine: true
  tokens: [{token: open.0123456789abcdef}]
`

var signer = &x509.Certificate{
	DNSNames:    []string{"api.example.com", "*.cp.example.com", "localhost"},
	IPAddresses: []net.IP{net.ParseIP("192.0.2.100"), net.ParseIP("127.0.0.1")},
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func index(tb testing.TB, text string) *policy.Grants {
	file, err := dir.Decode([]byte(text))
	check(tb, err)
	return policy.Index(file)
}

func pool(tb testing.TB, name string) *policy.Pool {
	p, refusal := index(tb, grantFile).Authenticate(name+".0123456789abcdef", time.Time{})
	if refusal != nil {
		tb.Fatal(refusal)
	}
	return p
}

// asking makes a request from a common name and SANs, separated by spaces.
func asking(words string) policy.Request {
	commonName, sans, _ := strings.Cut(words, " ")
	request := policy.Request{CommonName: commonName}
	for word := range strings.FieldsSeq(sans) {
		if address, err := netip.ParseAddr(word); err == nil {
			request.Addresses = append(request.Addresses, address)
		} else {
			request.Names = append(request.Names, word)
		}
	}
	return request
}

func TestDecide(t *testing.T) {
	for name, c := range map[string]struct{ pool, asks, want string }{
		"a machine gets all of its own":       {"blue", "blue-1.example.com blue-1 192.0.2.1 2001:db8::1", "blue-1.example.com [blue-1.example.com blue-1] [192.0.2.1 2001:db8::1]"},
		"and no more than it asks for":        {"blue", "blue-1 192.0.2.1", "blue-1 [blue-1] [192.0.2.1]"},
		"in one spelling":                     {"blue", "BLUE-1. blue-1 ::ffff:192.0.2.1 192.0.2.1", "blue-1 [blue-1] [192.0.2.1]"},
		"unknown SANs are dropped":            {"blue", "blue-1 bank.example.org 198.51.100.1 192.0.2.1", "blue-1 [blue-1] [192.0.2.1]"},
		"an unknown common name is replaced":  {"blue", "bank.example.org blue-1 192.0.2.1", "blue-1 [blue-1] [192.0.2.1]"},
		"wildcards are dropped":               {"blue", "blue-1 *.example.com 192.0.2.1", "blue-1 [blue-1] [192.0.2.1]"},
		"what every host has is dropped":      {"blue", "blue-1 localhost 127.0.0.1 ::1 fe80::1 192.0.2.1", "blue-1 [blue-1] [192.0.2.1]"},
		"an address may repeat":               {"blue", "blue-reused 192.0.2.11", "blue-reused [blue-reused] [192.0.2.11]"},
		"and its other holder gets it too":    {"green", "green-1 192.0.2.11", "green-1 [green-1] [192.0.2.11]"},
		"a machine in two pools, by one":      {"green", "moving 192.0.2.20 192.0.2.21", "moving [moving] [192.0.2.20 192.0.2.21]"},
		"and by the other, which grants less": {"blue", "moving 192.0.2.20 192.0.2.21", "moving [moving] [192.0.2.20]"},
		"an open pool gets what is free":      {"open", "stray * localhost 198.51.100.1", "stray [stray] [198.51.100.1]"},

		"no address is known yet":           {"blue", "blue-new 192.0.2.3", "NoAddressYet"},
		"even if it asks for a reused one":  {"blue", "blue-new 192.0.2.12", "NoAddressYet"},
		"a name alone":                      {"blue", "blue-1", "WrongAddress"},
		"a name at an unknown address":      {"blue", "blue-1 198.51.100.1", "WrongAddress"},
		"a name at a neighbour's address":   {"blue", "blue-1 192.0.2.2", "WrongAddress"},
		"an address alone":                  {"blue", "stray 192.0.2.1", "UnknownMachine"},
		"an address spelt as a name":        {"blue", "192.0.2.1", "UnknownMachine"},
		"nothing":                           {"blue", "", "UnknownMachine"},
		"another pool's machine":            {"blue", "green-2 192.0.2.12", "UnknownMachine"},
		"a pool without machines":           {"empty", "blue-1 192.0.2.1", "UnknownMachine"},
		"a neighbour's name too":            {"blue", "blue-1 blue-2 192.0.2.1", "ForeignName"},
		"a neighbour's address too":         {"blue", "blue-1 192.0.2.1 192.0.2.2", "ForeignName"},
		"another pool's name too":           {"blue", "blue-1 GREEN-2. 192.0.2.1", "ForeignName"},
		"another pool's as common name":     {"blue", "green-2 blue-1 192.0.2.1", "ForeignName"},
		"another pool's address too":        {"blue", "blue-1 192.0.2.1 ::ffff:192.0.2.12", "ForeignName"},
		"the signer's name, though granted": {"blue", "blue-odd API.example.com 192.0.2.4", "ForeignName"},
		"the signer's address, likewise":    {"blue", "blue-odd 192.0.2.100", "ForeignName"},
		"an open pool, another's name":      {"open", "blue-new 198.51.100.1", "ForeignName"},
		"an open pool, another's address":   {"open", "stray 192.0.2.2", "ForeignName"},
		"an open pool, the signer's":        {"open", "stray a.cp.example.com", "ForeignName"},
		"an open pool, no name":             {"open", "* 198.51.100.1", "UnknownMachine"},
	} {
		t.Run(name, func(t *testing.T) {
			subject, refusal := pool(t, c.pool).Decide(asking(c.asks), signer)
			got := fmt.Sprintf("%s %v %v", subject.CommonName, subject.Names, subject.Addresses)
			if refusal != nil {
				got = string(refusal.Reason)
			}
			if got != c.want {
				t.Errorf("got %s (%v), want %s", got, refusal, c.want)
			}
		})
	}
}

func TestARefusalDoesNotQuoteTheCaller(t *testing.T) {
	for _, asks := range []string{"s3cr3t", "s3cr3t.cp.example.com", "s3cr3t blue-1", "s3cr3t blue-new", "s3cr3t blue-1 blue-2 192.0.2.1"} {
		if _, refusal := pool(t, "blue").Decide(asking(asks), signer); refusal == nil || strings.Contains(refusal.String(), "s3cr3t") {
			t.Errorf("%s: got %v", asks, refusal)
		}
	}
}
