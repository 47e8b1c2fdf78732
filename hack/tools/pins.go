package main

import "fmt"

// pin is a set of programs at one version. Its name is conda-forge's, followed
// by its suffix.
type pin struct {
	version  string
	programs []string
	// suffix ends the name of each link, so that two versions can be installed.
	suffix string
	// linuxOnly is set if the makers release it for no other system.
	linuxOnly bool
	release   func(program, version, os, arch string) release
}

// release is where a program's makers publish it.
type release struct {
	url string
	// checksums holds the SHA-256 of url, alone or in the format of sha256sum.
	// If it ends in ".md5", it holds the MD5.
	checksums string
	// member is the program's path in the archive, if url is a .tar.gz.
	member string
}

var controlPlane = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}

var pins = map[string]pin{
	"kubernetes-server": {version: "1.34.3", programs: controlPlane, linuxOnly: true, release: kubernetesRelease},
	// The minor that the sandbox upgrades from.
	"kubernetes-server-1.33": {version: "1.33.4", programs: controlPlane, suffix: "-1.33", linuxOnly: true, release: kubernetesRelease},

	"kubernetes-client": {version: "1.34.3", programs: []string{"kubectl"}, release: kubernetesRelease},
	"talosctl":          {version: "1.12.6", programs: []string{"talosctl"}, release: talosRelease},
	"kubernetes-helm":   {version: "4.2.0", programs: []string{"helm"}, release: helmRelease},
	"kustomize":         {version: "5.8.1", programs: []string{"kustomize"}, release: kustomizeRelease},
	"go-sops":           {version: "3.13.1", programs: []string{"sops"}, release: sopsRelease},
	"seaweedfs":         {version: "4.18", programs: []string{"weed"}, release: seaweedRelease},
	"prometheus":        {version: "2.34.0", programs: []string{"prometheus"}, release: prometheusRelease},
	"golangci-lint":     {version: "2.12.2", programs: []string{"golangci-lint"}, release: golangciRelease},
}

func kubernetesRelease(program, version, os, arch string) release {
	url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/%s/%s/%s", version, os, arch, program)
	return release{url: url, checksums: url + ".sha256"}
}

func talosRelease(program, version, os, arch string) release {
	base := "https://github.com/siderolabs/talos/releases/download/v" + version
	return release{url: fmt.Sprintf("%s/%s-%s-%s", base, program, os, arch), checksums: base + "/sha256sum.txt"}
}

func helmRelease(program, version, os, arch string) release {
	url := fmt.Sprintf("https://get.helm.sh/%s-v%s-%s-%s.tar.gz", program, version, os, arch)
	return release{url: url, checksums: url + ".sha256sum", member: fmt.Sprintf("%s-%s/%s", os, arch, program)}
}

func kustomizeRelease(program, version, os, arch string) release {
	base := "https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv" + version
	return release{url: fmt.Sprintf("%s/%s_v%s_%s_%s.tar.gz", base, program, version, os, arch), checksums: base + "/checksums.txt", member: program}
}

func sopsRelease(program, version, os, arch string) release {
	base := fmt.Sprintf("https://github.com/getsops/sops/releases/download/v%s/%s-v%[1]s", version, program)
	return release{url: fmt.Sprintf("%s.%s.%s", base, os, arch), checksums: base + ".checksums.txt"}
}

// SeaweedFS publishes no checksum but MD5.
func seaweedRelease(program, version, os, arch string) release {
	url := fmt.Sprintf("https://github.com/seaweedfs/seaweedfs/releases/download/%s/%s_%s.tar.gz", version, os, arch)
	return release{url: url, checksums: url + ".md5", member: program}
}

func prometheusRelease(program, version, os, arch string) release {
	base := "https://github.com/prometheus/prometheus/releases/download/v" + version
	name := fmt.Sprintf("%s-%s.%s-%s", program, version, os, arch)
	return release{url: fmt.Sprintf("%s/%s.tar.gz", base, name), checksums: base + "/sha256sums.txt", member: name + "/" + program}
}

func golangciRelease(program, version, os, arch string) release {
	base := "https://github.com/golangci/golangci-lint/releases/download/v" + version
	name := fmt.Sprintf("%s-%s-%s-%s", program, version, os, arch)
	return release{
		url:       fmt.Sprintf("%s/%s.tar.gz", base, name),
		checksums: fmt.Sprintf("%s/%s-%s-checksums.txt", base, program, version),
		member:    name + "/" + program,
	}
}
