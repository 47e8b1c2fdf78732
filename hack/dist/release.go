package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"lemnos.dev/lemnos/hack/internal/gobuild"
)

const checksums = "SHA256SUMS"

type release struct {
	image, tag string
	platforms  []string
	trimPath   bool
	scratch    string
}

// write leaves checksums only beside a release that is whole.
func (r *release) write(ctx context.Context, out string) error {
	if err := os.RemoveAll(filepath.Join(out, checksums)); err != nil {
		return err
	}
	var sums []byte
	for _, part := range []func(context.Context) (tree, error){r.provider, r.chart, r.archives, r.bundles, r.imageArchive} {
		files, err := part(ctx)
		if err == nil {
			err = files.write(out)
		}
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(files[name].content), name)
		}
	}
	fmt.Printf("%s", sums)
	return tree{checksums: {content: sums}}.write(out)
}

// compile returns the directory of a platform's programs.
func (r *release) compile(ctx context.Context, system, arch string, programs ...string) (string, error) {
	dir := filepath.Join(r.scratch, system+"-"+arch)
	if err := (gobuild.Options{OS: system, Arch: arch, Version: r.tag, TrimPath: r.trimPath}).Build(ctx, dir, programs...); err != nil {
		return "", fmt.Errorf("compile for %s/%s: %w", system, arch, err)
	}
	return dir, nil
}

func (r *release) archives(ctx context.Context) (tree, error) {
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	archives := tree{}
	for _, platform := range r.platforms {
		system, arch, _ := strings.Cut(platform, "/")
		programs := []string{"lemnos", "lemnos-sandbox"}
		if system == "linux" {
			programs = append(programs, "lemnosd")
		}
		dir, err := r.compile(ctx, system, arch, programs...)
		if err != nil {
			return nil, err
		}
		files := tree{"LICENSE": {content: license}, "kubectl-lemnos": {link: "lemnos"}, "kubectl_complete-lemnos": {link: "lemnos"}}
		for _, program := range programs {
			content, err := os.ReadFile(filepath.Join(dir, program))
			if err != nil {
				return nil, err
			}
			files[program] = file{content: content, executable: true}
		}
		name := strings.Join([]string{"lemnos", r.tag, system, arch}, "-")
		if archives[name+".tar.gz"], err = files.tarGzip(name); err != nil {
			return nil, err
		}
	}
	return archives, nil
}

// bundles come from the release's own command line, so they are what its users would compile.
func (r *release) bundles(ctx context.Context) (tree, error) {
	dir, err := r.compile(ctx, runtime.GOOS, runtime.GOARCH, "lemnos")
	if err != nil {
		return nil, err
	}
	bundles := tree{}
	for name, flags := range map[string][]string{"launch": nil, "enable": {"--image", r.image + ":" + r.tag}} {
		text, err := output(ctx, filepath.Join(dir, "lemnos"), append([]string{"compile", name}, flags...)...)
		if err != nil {
			return nil, err
		}
		bundles["lemnos-"+r.tag+"-"+name+".yaml"] = file{content: text}
	}
	return bundles, nil
}

// imageArchive has the architectures of the Linux platforms, and is left out without any.
func (r *release) imageArchive(ctx context.Context) (tree, error) {
	var archs []string
	for _, platform := range r.platforms {
		if arch, ok := strings.CutPrefix(platform, "linux/"); ok {
			archs = append(archs, arch)
		}
	}
	if len(archs) == 0 {
		return tree{}, nil
	}
	layout, err := r.from(ctx, "image", "-arch", strings.Join(archs, ","), fmt.Sprintf("-trimpath=%t", r.trimPath))
	if err != nil {
		return nil, err
	}
	archive, err := layout.tar("")
	return tree{"lemnosd-" + r.tag + ".oci.tar": archive}, err
}

func (r *release) provider(ctx context.Context) (tree, error) {
	return r.from(ctx, "provider", "-image", r.image)
}

// from returns what another program in hack writes.
func (r *release) from(ctx context.Context, program string, flags ...string) (tree, error) {
	dir := filepath.Join(r.scratch, program)
	if _, err := output(ctx, "go", append([]string{"run", "./hack/" + program, "-out", dir, "-tag", r.tag}, flags...)...); err != nil {
		return nil, err
	}
	return readTree(dir)
}

// chart is packed here, since `helm package` writes the time into it.
func (r *release) chart(context.Context) (tree, error) {
	files, err := readTree("charts/lemnos")
	if err != nil {
		return nil, err
	}
	number := strings.TrimPrefix(r.tag, "v")
	for _, s := range []struct{ file, key, value string }{
		{"Chart.yaml", "version", number}, {"Chart.yaml", "appVersion", r.tag}, {"values.yaml", "  repository", r.image},
	} {
		line, text := regexp.MustCompile(`(?m)^`+s.key+`: .*$`), files[s.file].content
		if n := len(line.FindAll(text, -1)); n != 1 {
			return nil, fmt.Errorf("the chart's %s sets %q %d times, and not once", s.file, s.key, n)
		}
		files[s.file] = file{content: line.ReplaceAllLiteral(text, fmt.Appendf(nil, "%s: %q", s.key, s.value))}
	}
	archive, err := files.tarGzip("lemnos")
	return tree{"lemnos-" + number + ".tgz": archive}, err
}

func output(ctx context.Context, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", cmd, err)
	}
	return text, nil
}
