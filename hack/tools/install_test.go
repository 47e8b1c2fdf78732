package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	kubernetesBin = "/release/v1.34.3/bin/linux/amd64/"
	olderBin      = "/release/v1.33.4/bin/linux/amd64/"
	talosAssets   = "/siderolabs/talos/releases/download/v1.12.6/"
	sopsAssets    = "/getsops/sops/releases/download/v3.13.1/"
	seaweedAsset  = "/seaweedfs/seaweedfs/releases/download/4.18/linux_amd64.tar.gz"
	helmAsset     = "/helm-v4.2.0-linux-amd64.tar.gz"
	kustomizeDir  = "/kubernetes-sigs/kustomize/releases/download/kustomize/v5.8.1/"
	promAssets    = "/prometheus/prometheus/releases/download/v2.34.0/"
	lintAssets    = "/golangci/golangci-lint/releases/download/v2.12.2/"
)

// releases imitates the makers' sites. Each program's content is its name.
func releases(t *testing.T) map[string]string {
	sum := func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }
	archive := tarball(t, "golangci-lint-2.12.2-linux-amd64/golangci-lint", "golangci-lint")
	site := map[string]string{
		talosAssets + "talosctl-linux-amd64":                   "talosctl",
		talosAssets + "sha256sum.txt":                          sum("other") + "  talosctl-linux-arm64\n" + sum("talosctl") + "  talosctl-linux-amd64\n",
		sopsAssets + "sops-v3.13.1.linux.amd64":                "sops",
		sopsAssets + "sops-v3.13.1.checksums.txt":              sum("sops") + "  sops-v3.13.1.linux.amd64\n",
		lintAssets + "golangci-lint-2.12.2-linux-amd64.tar.gz": archive,
		lintAssets + "golangci-lint-2.12.2-checksums.txt":      sum(archive) + "  golangci-lint-2.12.2-linux-amd64.tar.gz\n",
	}
	site[seaweedAsset] = tarball(t, "weed", "weed")
	site[seaweedAsset+".md5"] = fmt.Sprintf("%x\n", md5.Sum([]byte(site[seaweedAsset])))
	site[helmAsset] = tarball(t, "linux-amd64/helm", "helm")
	site[helmAsset+".sha256sum"] = sum(site[helmAsset]) + "  helm-v4.2.0-linux-amd64.tar.gz\n"
	kustomize := tarball(t, "kustomize", "kustomize")
	site[kustomizeDir+"kustomize_v5.8.1_linux_amd64.tar.gz"] = kustomize
	site[kustomizeDir+"checksums.txt"] = sum(kustomize) + "  kustomize_v5.8.1_linux_amd64.tar.gz\n"
	prometheus := tarball(t, "prometheus-2.34.0.linux-amd64/prometheus", "prometheus")
	site[promAssets+"prometheus-2.34.0.linux-amd64.tar.gz"] = prometheus
	site[promAssets+"sha256sums.txt"] = sum(prometheus) + "  prometheus-2.34.0.linux-amd64.tar.gz\n"
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		site[kubernetesBin+program], site[kubernetesBin+program+".sha256"] = program, sum(program)
		site[olderBin+program], site[olderBin+program+".sha256"] = program+"-1.33", sum(program+"-1.33")
	}
	return site
}

func tarball(t *testing.T, name, content string) string {
	var b bytes.Buffer
	zipped := gzip.NewWriter(&b)
	w := tar.NewWriter(zipped)
	check(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
	_, err := io.WriteString(w, content)
	check(t, err)
	check(t, w.Close())
	check(t, zipped.Close())
	return b.String()
}

// toServer sends every request to a test server, whatever host it names.
type toServer struct{ *httptest.Server }

func (s toServer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", s.Listener.Addr().String()
	return s.Client().Transport.RoundTrip(r)
}

func newInstaller(t *testing.T, site map[string]string) *installer {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := site[r.URL.Path]; ok {
			fmt.Fprint(w, content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return &installer{dir: t.TempDir(), os: "linux", arch: "amd64", client: &http.Client{Transport: toServer{server}}, log: io.Discard}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReleasesAreInstalledOnce(t *testing.T) {
	in, all := newInstaller(t, releases(t)), slices.Collect(maps.Keys(pins))
	check(t, in.install(t.Context(), all))
	for _, p := range pins {
		for _, program := range p.programs {
			program += p.suffix
			got, err := os.ReadFile(filepath.Join(in.dir, "bin", program))
			if err != nil || string(got) != program {
				t.Errorf("%s holds %q, %v", program, got, err)
			}
		}
	}

	offline := newInstaller(t, nil)
	offline.dir = in.dir
	check(t, offline.install(t.Context(), all))
}

func TestUnverifiedDownloadIsNotInstalled(t *testing.T) {
	for name, tt := range map[string]struct {
		tool  string
		spoil func(site map[string]string)
		want  string
	}{
		"altered program":   {"talosctl", func(s map[string]string) { s[talosAssets+"talosctl-linux-amd64"] = "x" }, "but its makers published"},
		"altered last part": {"kubernetes-server", func(s map[string]string) { s[kubernetesBin+"kube-scheduler"] = "x" }, "but its makers published"},
		"altered, by MD5":   {"seaweedfs", func(s map[string]string) { s[seaweedAsset] = "x" }, "but its makers published"},
		"unlisted program":  {"talosctl", func(s map[string]string) { s[talosAssets+"sha256sum.txt"] = "00  other\n" }, "has no checksum"},
		"no checksums":      {"kubernetes-client", func(s map[string]string) { delete(s, kubernetesBin+"kubectl.sha256") }, "404"},
	} {
		t.Run(name, func(t *testing.T) {
			site := releases(t)
			tt.spoil(site)
			in := newInstaller(t, site)
			if err := in.install(t.Context(), []string{tt.tool}); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got %v, want an error with %q", err, tt.want)
			}
			if installed, _ := os.ReadDir(filepath.Join(in.dir, "bin")); len(installed) > 0 {
				t.Errorf("installed %v", installed)
			}
		})
	}
}

func TestMicromambaIsPreferredAndReplacesAnotherVersion(t *testing.T) {
	in := newInstaller(t, nil)
	in.micromamba = filepath.Join(t.TempDir(), "micromamba")
	check(t, os.WriteFile(in.micromamba, []byte("#!/bin/sh\nmkdir -p \"$5/bin\" && echo \"$@\" > \"$5/bin/talosctl\"\n"), 0o755))
	link := filepath.Join(in.dir, "bin", "talosctl")
	check(t, os.MkdirAll(filepath.Dir(link), 0o755))
	check(t, os.WriteFile(link, []byte("old"), 0o755))

	check(t, in.install(t.Context(), []string{"talosctl"}))
	if got, _ := os.ReadFile(link); !strings.HasSuffix(string(got), "-c conda-forge talosctl=1.12.6\n") {
		t.Errorf("talosctl holds %q", got)
	}
}
