package main

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"flag"
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/getsops/sops/v3/decrypt"
	"github.com/rogpeppe/go-internal/testscript"

	"lemnos.dev/lemnos/internal/cli"
	"lemnos.dev/lemnos/internal/testtool"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"lemnos":                  main,
		"kubectl-lemnos":          main,
		"kubectl_complete-lemnos": main,
		"lemnos-next-year":        mainNextYear,
		"sops-decrypt":            sopsDecrypt,
		"sops-encrypt":            sopsEncrypt,
	})
}

func mainNextYear() {
	now := func() time.Time { return time.Now().AddDate(0, 0, 366) }
	os.Exit(cli.Main(context.Background(), os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Now: now}))
}

// sopsDecrypt reads a file through SOPS's public entry point, and not ours.
func sopsDecrypt() {
	plain, err := decrypt.File(os.Args[1], "yaml")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Print(string(plain))
}

// TestOffline runs the journeys in testdata, none of which needs a network.
func TestOffline(t *testing.T) {
	talosctl, kubectl := testtool.Path(t, "talosctl"), testtool.Path(t, "kubectl")
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		UpdateScripts:       *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir+"/.home")
			env.Setenv("TALOSCTL", talosctl)
			env.Setenv("KUBECTL", kubectl)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"mode":        mode,
			"exit-code":   exitCode,
			"age-keygen":  ageKeygen,
			"certificate": certificate,
			"replace":     replace,
			"registry":    registry(t),
		},
	})
}

// mode FILE OCTAL checks a file's permissions.
func mode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if got := fmt.Sprintf("%04o", info.Mode().Perm()); got != args[1] {
		ts.Fatalf("%s has mode %s, want %s", args[0], got, args[1])
	}
}

// age-keygen NAME writes NAME.key, and sets $NAME to its recipient.
func ageKeygen(ts *testscript.TestScript, _ bool, args []string) {
	identity, err := age.GenerateX25519Identity()
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".key"), []byte(identity.String()), 0o600))
	ts.Setenv(args[0], identity.Recipient().String())
}

// replace FILE PATTERN TEXT edits a file.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	edited := regexp.MustCompile(args[1]).ReplaceAllLiteralString(ts.ReadFile(args[0]), args[2])
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(edited), 0o600))
}

// certificate FILE prints the subject of the client certificate in a kubeconfig
// or talosconfig, and in how many hours it expires.
func certificate(ts *testscript.TestScript, _ bool, args []string) {
	m := regexp.MustCompile(`(?:crt|client-certificate-data): (\S+)`).FindStringSubmatch(ts.ReadFile(args[0]))
	if m == nil {
		ts.Fatalf("%s holds no client certificate", args[0])
	}
	data, err := base64.StdEncoding.DecodeString(m[1])
	ts.Check(err)
	block, _ := pem.Decode(data)
	cert, err := x509.ParseCertificate(block.Bytes)
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "%s for %.0f hours\n", cert.Subject, time.Until(cert.NotAfter).Hours())
}
