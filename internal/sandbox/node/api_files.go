package node

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const uploadPath = constants.EtcdRecoverySnapshotPath

// file is an entry of the machine's small file system. A directory has no read.
type file struct {
	size     int64
	modified time.Time
	read     func() ([]byte, error)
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
		add(name, file{size: int64(len(content)), read: func() ([]byte, error) { return content, nil }})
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
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			f = file{size: info.Size(), modified: info.ModTime(), read: func() ([]byte, error) { return fs.ReadFile(data, name) }}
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
	if f.read == nil {
		return errors.New("path must be a regular file")
	}
	content, err := f.read()
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(content, chunkSize) {
		if err := stream.Send(&common.Data{Bytes: chunk}); err != nil {
			return err
		}
	}
	return nil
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
		info := describe(name, tree[name])
		relative, below := strings.CutPrefix(name, strings.TrimSuffix(root, "/")+"/")
		switch {
		case name == root && info.GetIsDir():
			relative = "."
		case name == root:
			relative = path.Base(name)
		case !below || depth > 0 && strings.Count(relative, "/") >= depth:
			continue
		}
		kind := machine.ListRequest_REGULAR
		if info.GetIsDir() {
			kind = machine.ListRequest_DIRECTORY
		}
		if len(req.GetTypes()) > 0 && !slices.Contains(req.GetTypes(), kind) {
			continue
		}
		info.RelativeName = relative
		if err := stream.Send(info); err != nil {
			return err
		}
	}
	return nil
}

func describe(name string, f file) *machine.FileInfo {
	info := &machine.FileInfo{Name: name, Size: f.size, Mode: 0o600, Modified: max(0, f.modified.Unix()), IsDir: f.read == nil}
	if info.GetIsDir() {
		info.Mode = uint32(fs.ModeDir | 0o700)
	}
	return info
}
