package dir_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"lemnos.dev/lemnos/internal/signer/dir"
)

const token = "s3cr3t.0123456789abcdef"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestGrantsSurviveEncoding(t *testing.T) {
	want := dir.GrantFile{Format: dir.Format, Pools: []dir.Pool{
		{
			Name:   "blue",
			Tokens: []dir.Token{{Token: "123456.1234567890123456"}, {SHA256: dir.Hash(token), NotAfter: new(time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC))}},
			Machines: []dir.Machine{
				{Names: []string{"blue-1", "null", "1e3"}, Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::"), netip.IPv6Loopback()}},
				{Names: []string{"blue-2"}},
			},
		},
		{Name: "true", AnyMachine: true},
	}}
	for _, want := range []dir.GrantFile{want, {Format: dir.Format}} {
		data, err := dir.Encode(want)
		check(t, err)
		got, err := dir.Decode(data)
		check(t, err)
		if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{})); diff != "" {
			t.Errorf("-want +got:\n%s\n%s", diff, data)
		}
	}
}

func TestEncodeRefusesWhatCouldNotBeRead(t *testing.T) {
	_, err := dir.Encode(dir.GrantFile{Format: dir.Format, Pools: []dir.Pool{{Name: "a", Machines: []dir.Machine{{Names: []string{"a"}, Addresses: []netip.Addr{{}}}}}}})
	if err == nil || !strings.Contains(err.Error(), "pools[0].machines[0].addresses[0]") {
		t.Errorf("got %v", err)
	}
}

func TestHashIsWhatSha256sumPrints(t *testing.T) {
	if got := dir.Hash("abc"); got != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" {
		t.Error(got)
	}
}

func TestDecodeSaysWhereAndQuotesNothing(t *testing.T) {
	pool := func(fields string) string { return "format: 1\npools:\n- {name: a, " + fields + "}\n" }
	for name, c := range map[string]struct{ text, want string }{
		"empty":                {"# nothing\n", "is empty"},
		"only a token":         {"TOKEN", "line 1: the file must be a mapping"},
		"no format":            {"pools: []", "format: must be 1"},
		"a later format":       {"format: 2", "format: must be 1"},
		"two documents":        {"format: 1\n---\nTOKEN", "more than one"},
		"broken syntax":        {"format: 1\npools: TOKEN: x\n", "line 2: not valid YAML"},
		"an unknown anchor":    {"format: *TOKEN", "not valid YAML"},
		"an alias":             {"format: 1\npools: [&a {name: a}, *a]", "pools[1] must be a mapping"},
		"a field twice":        {pool("name: TOKEN"), "line 3: pools[0] has name twice"},
		"a token as a field":   {pool("tokens: [{TOKEN: x}]"), "pools[0].tokens[0] has a field other than notAfter, sha256, token"},
		"a token as the list":  {pool("tokens: TOKEN"), "pools[0].tokens must be a list"},
		"a bare token":         {pool("tokens: [TOKEN]"), "pools[0].tokens[0] must be a mapping"},
		"a token as the hash":  {pool("tokens: [{sha256: TOKEN}]"), "64 hexadecimal digits"},
		"a token as the time":  {pool("tokens: [{token: TOKEN, notAfter: TOKEN}]"), "notAfter must be a time"},
		"a token as a switch":  {pool("anyMachine: TOKEN"), "must be true or false"},
		"both forms":           {pool("tokens: [{token: TOKEN, sha256: " + dir.Hash(token) + "}]"), "exactly one"},
		"neither form":         {pool("tokens: [{}]"), "exactly one"},
		"a short token":        {pool("tokens: [{token: s3cr3t}]"), "at least 16"},
		"the hash of nothing":  {pool("tokens: [{sha256: " + dir.Hash("") + "}]"), "empty token"},
		"a token in two pools": {pool("tokens: [{token: TOKEN}]") + "- {name: b, tokens: [{sha256: " + strings.ToUpper(dir.Hash(token)) + "}]}", "also a token of pools[0]"},
		"a pool twice":         {pool("tokens: []") + "- {name: a}", "also the name of pools[0]"},
		"a nameless pool":      {"format: 1\npools: [{}]", "pools[0].name: is required"},
		"a nameless machine":   {pool("machines: [{addresses: [192.0.2.1]}]"), "at least one name"},
		"a wildcard":           {pool("machines: [{names: ['*.TOKEN']}]"), "names[0]: is not a host name"},
		"an address as a name": {pool("machines: [{names: [192.0.2.1]}]"), "names[0]: is not a host name"},
		"a bad address":        {pool("machines: [{names: [a], addresses: [TOKEN]}]"), "addresses[0] must be an IP address"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := dir.Decode([]byte(strings.ReplaceAll(c.text, "TOKEN", token)))
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cr3t") {
				t.Errorf("got %v, want %q and no token", err, c.want)
			}
		})
	}
}
