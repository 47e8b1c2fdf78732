package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/rogpeppe/go-internal/testscript"

	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

var commands = map[string]func(*testscript.TestScript, bool, []string){
	// age-keygen NAME writes NAME.key, and sets $NAME to its recipient.
	"age-keygen": func(ts *testscript.TestScript, _ bool, args []string) {
		identity, err := age.GenerateX25519Identity()
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(args[0]+".key"), []byte(identity.String()), 0o600))
		ts.Setenv(args[0], identity.Recipient().String())
	},
	// keep NAME sets $NAME to the last output.
	"keep": func(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], ts.ReadFile("stdout")) },
	// expand FILE fills in a file's variables.
	"expand": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
	},
	// mode FILE prints a file's permissions.
	"mode": func(ts *testscript.TestScript, _ bool, args []string) {
		info, err := os.Stat(ts.MkAbs(args[0]))
		ts.Check(err)
		fmt.Fprintf(ts.Stdout(), "%04o\n", info.Mode().Perm())
	},
	// new-secrets NAME writes NAME.yaml, and NAME-rotated.yaml with a later Talos CA.
	"new-secrets": func(ts *testscript.TestScript, _ bool, args []string) {
		bundle, err := secrets.Generate(time.Now().Add(-time.Hour), version.MustParse("1.6.0"))
		ts.Check(err)
		rotation, err := bundle.Rotate(secrets.TalosCA, time.Now())
		ts.Check(err)
		for name, b := range map[string]*secrets.Bundle{args[0]: bundle, args[0] + "-rotated": rotation.To} {
			text, err := b.Marshal()
			ts.Check(err)
			ts.Check(os.WriteFile(ts.MkAbs(name+".yaml"), text, 0o600))
			ts.Setenv(name, b.Fingerprint())
		}
	},
	// each-example ARGS... runs lemnos with -f for each example, and prints one stream of manifests.
	"each-example": func(ts *testscript.TestScript, _ bool, args []string) {
		paths, err := filepath.Glob(filepath.Join(ts.Getenv("EXAMPLES"), "*", "cluster.yaml"))
		ts.Check(err)
		var streams []string
		for _, path := range paths {
			ts.Check(ts.Exec("lemnos", append(args, "-f", path)...))
			streams = append(streams, ts.ReadFile("stdout"))
		}
		fmt.Fprint(ts.Stdout(), strings.Join(streams, "---\n"))
	},
}
