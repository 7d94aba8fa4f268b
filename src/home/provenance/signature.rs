//! SSH signatures. OpenSSH makes them, since it knows agents, passphrases and hardware keys. The `ssh-key` crate checks
//! them, since a process for each would make `check` slow.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::Path;
use std::process::{Command, Stdio};

use ssh_key::{HashAlg, PublicKey, SshSig};

use crate::disk;
use crate::engine::record::Id;
use crate::error::{At, Error, ErrorKind, Result};
use crate::text::phrasing::one_line;

/// Keeps a signature from counting as one of a commit or a file, and the other way round.
pub(crate) const NAMESPACE: &str = "stillhouse";

/// A public key, by its fingerprint as `ssh-keygen -l` prints it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(pub String);

impl Key {
    pub fn is_fingerprint(name: &str) -> bool {
        name.starts_with("SHA256:")
    }

    pub(super) fn of(key: &PublicKey) -> Self {
        Self(key.fingerprint(HashAlg::Sha256).to_string())
    }
}

pub(crate) struct Signature {
    pub key: Key,
    /// As `ssh-keygen` writes it.
    pub text: String,
}

/// The key that signed `message`, if `signature` is valid.
fn verify(message: &str, signature: &str) -> Option<Key> {
    let signature = SshSig::from_pem(signature.trim()).ok()?;
    let key = PublicKey::from(signature.public_key().clone());
    key.verify(NAMESPACE, message.as_bytes(), &signature).ok().map(|()| Key::of(&key))
}

/// Remembers what it has verified, since a command works out several states of the folder with the same signatures.
#[derive(Clone, Default)]
pub(super) struct Verifier(BTreeMap<Id, Option<Key>>);

impl Verifier {
    /// As [`verify`].
    pub fn signer(&mut self, message: &str, signature: &str) -> Option<Key> {
        let both = Id::derive("signed", &[message.as_bytes(), signature.as_bytes()]);
        self.0.entry(both).or_insert_with(|| verify(message, signature)).clone()
    }
}

/// `key` is a private key's file, or the public one of a key that `ssh-agent` holds.
pub(crate) fn sign(key: &Path, message: &str) -> Result<Signature> {
    let key = &disk::from_user(key).unwrap_or_else(|| key.to_owned());
    let refuse = |cause: &str, hint: &str| {
        Error::invalid(format!("cannot sign with {}: {cause}", key.display())).with_hint(hint)
    };
    let hint = "name a private SSH key, or the .pub file of one that ssh-agent holds";
    key.metadata().map_err(|cause| refuse(&cause.to_string(), hint))?;
    let folder = tempfile::tempdir().at("create a folder in", &std::env::temp_dir())?;
    let file = folder.path().join("statement");
    std::fs::write(&file, message).at("write", &file)?;
    let output = Command::new("ssh-keygen")
        .args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"])
        .args([key, &file])
        // It asks for a passphrase itself.
        .stdin(if std::io::stdin().is_terminal() { Stdio::inherit() } else { Stdio::null() })
        .output()
        .map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot run ssh-keygen: {cause}"))
                .with_hint("install OpenSSH 8.2 or later")
        })?;
    let text = std::fs::read_to_string(file.with_extension("sig")).ok().filter(|_| output.status.success());
    let text = text.ok_or_else(|| refuse(&one_line(&String::from_utf8_lossy(&output.stderr)), hint))?;
    let key = verify(message, &text)
        .ok_or_else(|| refuse("its signatures cannot be checked", "use a plain Ed25519, ECDSA or RSA key"))?;
    Ok(Signature { key, text })
}
