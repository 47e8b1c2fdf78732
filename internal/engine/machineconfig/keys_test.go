package machineconfig_test

import (
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

func TestKeysChangeThemselvesAndNothingElse(t *testing.T) {
	const rest = "---\napiVersion: v1alpha1\nkind: FromTheFuture\nmachine:\n  ca: {crt: b2xk}\ntext: |2\n    indented\n  \"1.10\"\n"
	keys := &machineconfig.Keys{
		Values: map[string]string{"machine.ca.crt": "bmV3", "machine.ca.key": "1234"}, AcceptedAt: "machine.acceptedCAs", Accepted: "b2xk",
	}
	for name, c := range map[string]struct{ from, to string }{
		"a control plane": {
			"machine: {ca: {crt: b2xk, key: b2xk}, acceptedCAs: [{crt: bmV3}, {crt: bG9zdA==}]}\n",
			"machine: {ca: {crt: bmV3, key: \"1234\"}, acceptedCAs: [{crt: b2xk}]}\n",
		},
		"a worker gets no key": {
			"# a comment\nmachine:\n  ca:\n    crt: b2xk\n    key: \"\"\n",
			"machine: {ca: {crt: bmV3, key: \"\"}, acceptedCAs: [{crt: b2xk}]}\n",
		},
	} {
		from, fromErr := machineconfig.Parse([]byte(c.from + rest))
		want, wantErr := machineconfig.Parse([]byte(c.to + rest))
		if fromErr != nil || wantErr != nil {
			t.Fatal(fromErr, wantErr)
		}
		got, err := keys.Into(from)
		if err != nil || got.Hash() != want.Hash() || keys.In(from) || !keys.In(got) {
			t.Errorf("%s: %v\n%s", name, err, got.Bytes())
		}
	}
}

func TestKeysThatAreSharedByAnAnchorAreRefused(t *testing.T) {
	config, err := machineconfig.Parse([]byte("machine:\n  token: &t s3cret\n  env: {COPY: *t}\n"))
	if err != nil {
		t.Fatal(err)
	}
	keys := &machineconfig.Keys{Values: map[string]string{"machine.token": "new"}}
	if _, err := keys.Into(config); err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v", err)
	}
}

func TestTheMarkOfARestoreIsNoChange(t *testing.T) {
	config, err := machineconfig.Parse([]byte("---\nmachine: {type: controlplane}\n"))
	if err != nil {
		t.Fatal(err)
	}
	read, err := machineconfig.Parse(config.WithMark().WithMark().Bytes())
	if err != nil || config.Marked() || !read.Marked() || read.Hash() != config.Hash() || strings.Count(string(read.Bytes()), "#") != 1 {
		t.Errorf("%v\n%s", err, read.Bytes())
	}
}
