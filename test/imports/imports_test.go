// Package imports_test holds the rules on which package may import which.
package imports_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module    = "lemnos.dev/lemnos/"
	machinery = "github.com/siderolabs/talos/pkg/machinery/"
)

// A pattern is an import path, with "/..." for everything under it too. Paths in
// this module are written without its name.
type patterns []string

func (ps patterns) match(path string) bool {
	return slices.ContainsFunc(ps, func(p string) bool {
		if tree, ok := strings.CutSuffix(p, "/..."); ok {
			return path == tree || strings.HasPrefix(path, tree+"/")
		}
		return path == p
	})
}

var (
	ours     = patterns{"api/...", "cmd/...", "internal/..."}
	sandbox  = patterns{"internal/sandbox/...", "cmd/lemnos-sandbox/..."}
	adapters = patterns{"internal/talos/...", "internal/kube/..."}
	pure     = patterns{
		"internal/engine/cluster", "internal/engine/render", "internal/engine/plan", "internal/engine/gate", "internal/engine/manifest",
		"internal/diag", "internal/version", "internal/yamldoc", "internal/tmpl", "internal/request", "internal/calendar",
		"internal/signer/policy", "internal/access", "internal/gzipped",
	}
	vmBackends  = patterns{"internal/backend/hetzner", "internal/backend/azure", "internal/backend/kubevirt"}
	inputOutput = patterns{
		"os/...", "io/ioutil", "syscall", "log/...", "net/http/...", "crypto/tls", "crypto/rand", "math/rand/...",
		"google.golang.org/grpc/...", "k8s.io/client-go/...", machinery + "client/...",
	}
)

// rules apply to product code. Tests may import what they need.
var rules = []struct {
	name string
	// The packages that match in, and not except, may import nothing that
	// matches deny, unless it matches allow.
	in, except  patterns
	deny, allow patterns
	// transitive extends the rule to what the imports import.
	transitive bool
}{
	{name: "the pure packages do no I/O", in: pure, deny: inputOutput},
	{name: "the pure packages reach no adapter", in: pure, deny: slices.Concat(adapters, patterns{"internal/statedir"}), transitive: true},
	{
		name: "only the Talos adapter and the sandbox use the Talos client",
		in:   ours, except: slices.Concat(sandbox, patterns{"internal/talos/..."}),
		// The config package is only the talosconfig file format.
		deny: patterns{machinery + "client/..."}, allow: patterns{machinery + "client/config"},
	},
	{name: "the sandbox shares no code with the product", in: sandbox, deny: ours, allow: slices.Concat(sandbox, patterns{"internal/testtool"}), transitive: true},
	{name: "the product links no sandbox", in: ours, except: sandbox, deny: sandbox, transitive: true},
	{
		name: "the engine knows no files or flags", in: patterns{"internal/engine/..."},
		deny: patterns{"internal/compiler/...", "internal/cli/...", "internal/operator/...", "github.com/spf13/cobra/..."}, transitive: true,
	},
	{
		name: "the compiler changes no cluster", in: patterns{"internal/compiler/..."},
		deny: slices.Concat(adapters, patterns{"internal/engine/run/...", "internal/engine/observe/..."}), transitive: true,
	},
	{name: "one package links SOPS", in: ours, except: patterns{"internal/compiler/sops"}, deny: patterns{"github.com/getsops/..."}},
	{name: "one package links Helm", in: ours, except: patterns{"internal/compiler/helm"}, deny: patterns{"helm.sh/..."}},
	{
		name: "Helm is linked only to render", in: patterns{"internal/compiler/helm"}, transitive: true,
		deny: patterns{"helm.sh/helm/v4/pkg/action", "helm.sh/helm/v4/pkg/kube", "helm.sh/helm/v4/pkg/getter", "helm.sh/helm/v4/pkg/registry"},
	},
	{name: "one package links Kustomize", in: ours, except: patterns{"internal/compiler/kustomize"}, deny: patterns{"sigs.k8s.io/kustomize/..."}},
	{
		name: "the format of a pack links no compiler", in: patterns{"internal/pack/artifact"}, transitive: true,
		deny: patterns{"internal/compiler/...", "helm.sh/...", "sigs.k8s.io/kustomize/..."},
	},
	{
		name: "one package links the S3 client", in: ours, except: patterns{"internal/store/s3", "internal/store/storetest"},
		deny: patterns{"github.com/minio/...", "github.com/aws/..."},
	},
	{name: "the engine knows no particular store", in: patterns{"internal/engine/...", "internal/backup/..."}, deny: patterns{"internal/store/s3"}, transitive: true},
	{name: "backups reach no machine", in: patterns{"internal/backup/...", "internal/store/..."}, deny: adapters, transitive: true},
	{name: "the product links no etcd server", in: ours, except: sandbox, deny: patterns{"go.etcd.io/etcd/server/...", "go.etcd.io/etcd/etcdutl/..."}, transitive: true},
	{name: "reconcilers reach clusters only through the engine", in: patterns{"internal/operator/...", "internal/executor", "cmd/lemnosd"}, deny: adapters},
	{
		name: "lemnosd links no loader, Helm, Kustomize or SOPS", in: patterns{"cmd/lemnosd"}, transitive: true,
		deny: patterns{"internal/compiler/load", "internal/cli", "github.com/getsops/...", "helm.sh/...", "sigs.k8s.io/kustomize/..."},
	},
	{name: "the command line links no controller", in: patterns{"cmd/lemnos"}, deny: patterns{"internal/operator/...", "sigs.k8s.io/controller-runtime/..."}, transitive: true},
	{name: "one package links Hetzner's SDK", in: ours, except: patterns{"internal/backend/hetzner"}, deny: patterns{"github.com/hetznercloud/..."}},
	{name: "one package links Azure's SDK", in: ours, except: patterns{"internal/backend/azure"}, deny: patterns{"github.com/Azure/..."}},
	{
		name: "the contract and the backends of VMs know only the API types", in: slices.Concat(vmBackends, patterns{"internal/backend", "internal/backend/vmkit"}),
		deny: ours, allow: patterns{"api/...", "internal/backend", "internal/backend/vmkit"}, transitive: true,
	},
	{name: "neither the engine nor the command line links a backend of VMs", in: patterns{"internal/engine/...", "cmd/lemnos"}, deny: vmBackends, transitive: true},
	{
		name: "the agent links no operator, and reaches no machine", in: patterns{"internal/agent/..."}, transitive: true,
		deny: slices.Concat(adapters, patterns{"internal/operator/...", "internal/engine/..."}),
	},
	{name: "the signer stands alone", in: patterns{"internal/signer/..."}, deny: slices.Concat(ours, patterns{"k8s.io/..."}), allow: patterns{"internal/signer/..."}},
	{
		name: "the signer's directory is cheap to import", in: patterns{"internal/signer/dir"}, transitive: true,
		deny: slices.Concat(ours, patterns{"github.com/...", "google.golang.org/...", "k8s.io/..."}),
	},
	{name: "the API types stand alone", in: patterns{"api/..."}, deny: ours, allow: patterns{"api/..."}},
	{name: "programs link no test helper", in: patterns{"cmd/..."}, deny: patterns{"internal/testtool", "internal/store/storetest", "internal/backend/backendtest", "internal/pack/registrytest", "internal/operator/autoscaler/autoscalertest"}, transitive: true},
}

func TestImportRules(t *testing.T) {
	packages := listPackages(t)
	for _, rule := range rules {
		t.Run(rule.name, func(t *testing.T) {
			covered := false
			for _, p := range packages {
				path := strings.TrimPrefix(p.ImportPath, module)
				if !rule.in.match(path) || rule.except.match(path) {
					continue
				}
				covered = true
				imports := p.Imports
				if rule.transitive {
					// Below the direct imports, "internal/" also names the standard library's.
					imports = slices.DeleteFunc(slices.Clone(p.Deps), func(dep string) bool { return strings.HasPrefix(dep, "internal/") })
				}
				for _, dep := range imports {
					if dep = strings.TrimPrefix(dep, module); rule.deny.match(dep) && !rule.allow.match(dep) {
						t.Errorf("%s depends on %s", path, dep)
					}
				}
			}
			if !covered {
				t.Error("the rule covers no package")
			}
		})
	}
}

type goPackage struct {
	ImportPath    string
	Imports, Deps []string
}

func listPackages(t *testing.T) []goPackage {
	const root = "../.."
	// The test cache sees only the files that this process touches.
	for _, dir := range []string{"api", "cmd", "internal"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(path string, _ fs.DirEntry, err error) error {
			if err == nil {
				_, err = os.Stat(path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}

	cmd := exec.CommandContext(t.Context(), "go", "list", "-json=ImportPath,Imports,Deps", "./...")
	cmd.Dir, cmd.Stderr = root, t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}
