package node

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const uploadPath = constants.EtcdRecoverySnapshotPath

// file is an entry of the machine's small file system. A directory has no open.
// Nothing is read before it is asked for, since a model makes up its database then.
type file struct {
	open func() (fs.File, error)
}

// files maps absolute paths to entries. As on Talos, nothing below /var exists
// until EPHEMERAL is mounted, whatever the disk holds. etcd's files are also
// left out if the caller has come for a path elsewhere.
func (b *boot) files(wanted string) map[string]file {
	s, tree := b.state.Get(), map[string]file{"/": {}, "/var": {}}
	add := func(name string, f file) {
		tree[name] = f
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			tree[dir] = file{}
		}
	}
	addText := func(name string, content []byte) {
		add(name, file{func() (fs.File, error) { return fstest.MapFS{"text": {Data: content}}.Open("text") }})
	}
	addText("/proc/sys/kernel/random/boot_id", []byte(s.bootID+"\n"))
	addText("/etc/os-release", fmt.Appendf(nil, "NAME=\"Talos\"\nID=talos\nVERSION_ID=%s\nPRETTY_NAME=%q\n", s.image.Tag, s.osName()))
	if !s.mounted {
		return tree
	}

	add("/var/lib", file{})
	for _, f := range s.bootConfig().RawV1Alpha1().MachineConfig.MachineFiles {
		addText(path.Join("/", f.FilePath), []byte(f.FileContent))
	}
	if s.etcdUpload != nil {
		addText(uploadPath, s.etcdUpload)
	}
	if s.isControlPlane() && !s.etcd.left {
		add(constants.EtcdDataPath, file{})
	}
	if wanted != "/" && !strings.HasPrefix(wanted, "/var") {
		return tree
	}
	data := b.spec.Etcd.Data()
	// Files come and go while etcd runs, and those that cannot be read are left out.
	_ = fs.WalkDir(data, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir
		}
		var f file
		if !entry.IsDir() {
			f.open = func() (fs.File, error) { return data.Open(name) }
		}
		add(path.Join(constants.EtcdDataPath, name), f)
		return nil
	})
	return tree
}

func (a *machineAPI) Read(req *machine.ReadRequest, stream machine.MachineService_ReadServer) error {
	name := path.Clean(req.GetPath())
	f, ok := a.boot.files(name)[name]
	if !ok {
		return status.Errorf(codes.NotFound, "stat %s: no such file or directory", req.GetPath())
	}
	if f.open == nil {
		return errors.New("path must be a regular file")
	}
	content, err := f.open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	return sendChunks(stream, content)
}

// List sends the root itself first. A missing root has no code of its own.
func (a *machineAPI) List(req *machine.ListRequest, stream machine.MachineService_ListServer) error {
	root := path.Join("/", req.GetRoot())
	tree := a.boot.files(root)
	if _, ok := tree[root]; !ok {
		return fmt.Errorf("lstat %s: no such file or directory", root)
	}
	depth := 1
	if req.GetRecurse() {
		depth = int(req.GetRecursionDepth())
	}
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		isDir := tree[name].open == nil
		relative, below := strings.CutPrefix(name, strings.TrimSuffix(root, "/")+"/")
		switch {
		case name == root && isDir:
			relative = "."
		case name == root:
			relative = path.Base(name)
		case !below || depth > 0 && strings.Count(relative, "/") >= depth:
			continue
		}
		kind := machine.ListRequest_REGULAR
		if isDir {
			kind = machine.ListRequest_DIRECTORY
		}
		if len(req.GetTypes()) > 0 && !slices.Contains(req.GetTypes(), kind) {
			continue
		}
		info := describe(name, tree[name])
		info.RelativeName = relative
		if err := stream.Send(info); err != nil {
			return err
		}
	}
	return nil
}

func describe(name string, f file) *machine.FileInfo {
	if f.open == nil {
		return &machine.FileInfo{Name: name, Mode: uint32(fs.ModeDir | 0o700), IsDir: true}
	}
	info := &machine.FileInfo{Name: name, Mode: 0o600}
	// A file that has gone since it was listed shows as empty.
	if content, err := f.open(); err == nil {
		defer func() { _ = content.Close() }()
		if stat, err := content.Stat(); err == nil {
			info.Size, info.Modified = stat.Size(), max(0, stat.ModTime().Unix())
		}
	}
	return info
}
