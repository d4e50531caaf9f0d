//! The data folder: who owns it, and what is where.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::Write,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown},
    },
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use md5::{Digest, Md5};

/// A socket's whole path must fit in about 100 bytes.
const MAX_SOCKET_FOLDER_BYTES: usize = 80;

pub struct Folder {
    pub root: PathBuf,
    /// PostgreSQL's own part, which holds the cluster.
    pub home: PathBuf,
    pub sockets: PathBuf,
    /// The user and group that PostgreSQL runs as, if we are root, which it refuses to be.
    pub account: Option<(u32, u32)>,
}

impl Folder {
    pub fn default_path() -> anyhow::Result<PathBuf> {
        // Root's home is closed to the account that PostgreSQL runs as.
        if rustix::process::geteuid().is_root() {
            return Ok("/var/lib/weekboard".into());
        }
        let data_home = std::env::var_os("XDG_DATA_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let data_home = data_home.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        Ok(data_home.context("there is no home folder; set WEEKBOARD_DATA_DIR")?.join("weekboard"))
    }

    pub fn prepare(path: &Path) -> anyhow::Result<Self> {
        fs::create_dir_all(path).with_context(|| format!("cannot create the data folder {}", path.display()))?;
        let root = path.canonicalize()?;
        let home = root.join("postgres");
        let account = match fs::metadata(&home) {
            _ if !rustix::process::geteuid().is_root() => None,
            Ok(existing) if existing.uid() != 0 => Some((existing.uid(), existing.gid())),
            _ => Some(unprivileged_account()?),
        };
        if account.is_some() {
            fs::set_permissions(&root, Permissions::from_mode(fs::metadata(&root)?.mode() | 0o011))?;
        }
        // PostgreSQL reads this setting as a list, so it must hold no comma or quote either.
        let fits =
            home.to_str().is_some_and(|path| path.len() <= MAX_SOCKET_FOLDER_BYTES && !path.contains([',', '"']));
        let sockets = match fits {
            true => home.clone(),
            false => format!("/tmp/weekboard-{}", hex::encode(Md5::digest(root.as_os_str().as_bytes()))).into(),
        };
        let folder = Self { root, home, sockets, account };
        folder.make_private(&folder.home)?;
        folder.make_private(&folder.sockets)?;
        Ok(folder)
    }

    pub fn cluster(&self) -> PathBuf {
        self.home.join("cluster")
    }

    pub fn log_path(&self) -> PathBuf {
        self.root.join("postgres.log")
    }

    pub fn log(&self) -> anyhow::Result<File> {
        Ok(File::options().create(true).append(true).mode(0o600).open(self.log_path())?)
    }

    pub fn lock_file(&self, name: &str) -> anyhow::Result<File> {
        let path = self.root.join(format!("{name}.lock"));
        File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(&path)
            .with_context(|| format!("cannot open {}", path.display()))
    }

    /// The secret kept in this file, made on first use.
    pub fn secret(&self, file_name: &str) -> anyhow::Result<String> {
        let path = self.root.join(file_name);
        let setup = self.lock_file("setup")?;
        setup.lock()?;
        if !path.exists() {
            let mut random = [0; 32];
            getrandom::fill(&mut random)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.root)?;
            writeln!(file, "{}", hex::encode(random))?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
        }
        Ok(fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?.trim().to_owned())
    }

    /// Connections are trusted, so this folder's permissions are the database's only lock.
    fn make_private(&self, path: &Path) -> anyhow::Result<()> {
        let us = rustix::process::geteuid().as_raw();
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        let found = fs::symlink_metadata(path)?;
        let owned = found.uid() == us || self.account.is_some_and(|(user, _)| found.uid() == user);
        ensure!(found.is_dir() && owned, "{} belongs to another user", path.display());
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
        Ok(self.account.map_or(Ok(()), |(user, group)| chown(path, Some(user), Some(group)))?)
    }
}

fn unprivileged_account() -> anyhow::Result<(u32, u32)> {
    let id = |flag, name| {
        str::from_utf8(&Command::new("id").args([flag, name]).output().ok()?.stdout).ok()?.trim().parse().ok()
    };
    let account = ["postgres", "nobody"].into_iter().find_map(|name| id("-u", name).zip(id("-g", name)));
    account.context("PostgreSQL does not run as root, and there is no user postgres or nobody to run it as")
}
