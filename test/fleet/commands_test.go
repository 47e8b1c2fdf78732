package fleet_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/rogpeppe/go-internal/testscript"
	"sigs.k8s.io/yaml"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/access/catalog"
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
	// exit-code CODE PROGRAM ARGS... runs a program that must fail with that code.
	"exit-code": func(ts *testscript.TestScript, _ bool, args []string) {
		err := ts.Exec(args[1], args[2:]...)
		if failure, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(failure.ExitCode()) != args[0] {
			ts.Fatalf("got %v, want exit code %s", err, args[0])
		}
	},
	// snapshot NAMESPACE/NAME TTL FILE prints a PermissionSnapshot with the rights in a file.
	"snapshot": func(ts *testscript.TestScript, _ bool, args []string) {
		ttl, err := time.ParseDuration(args[1])
		ts.Check(err)
		s := access.Snapshot{Expires: time.Now().Add(ttl)}
		ts.Check(yaml.UnmarshalStrict([]byte(ts.ReadFile(args[2])), &s.Profiles))
		stored := accessv1.PermissionSnapshot{Spec: accessv1.PermissionSnapshotSpec{Subject: args[0], Version: 1800000007}}
		stored.APIVersion, stored.Kind = accessv1.APIVersion, accessv1.PermissionSnapshotKind
		stored.Namespace, stored.Name, _ = strings.Cut(args[0], "/")
		stored.Spec.Payload, err = s.Payload()
		ts.Check(err)
		ts.Check(json.NewEncoder(ts.Stdout()).Encode(stored))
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
	// each-component ARGS... compiles each of the catalog, and prints one stream of manifests.
	"each-component": func(ts *testscript.TestScript, _ bool, args []string) {
		var streams []string
		for _, name := range catalog.Names() {
			ts.Check(ts.Exec("lemnos", append([]string{"compile", "component", name}, args...)...))
			streams = append(streams, ts.ReadFile("stdout"))
		}
		fmt.Fprint(ts.Stdout(), strings.Join(streams, "---\n"))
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
