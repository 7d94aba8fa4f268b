//! An open store: reading records, appending them, and committing.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::head::Head;
use super::index::Role;
use super::lending::Lender;
use super::loan::Loan;
use super::lock::{self, Lock};
use super::log::Log;
use super::segment::{Segment, Tip};
use super::state::State;
use crate::disk;
use crate::engine::record::{Body, Id, Item, Prefix, Record, Ref, codec};
use crate::error::{Error, ErrorKind, Result};
use crate::event::Events;

/// The most work that an interruption can cost.
const COMMIT_INTERVAL: Duration = Duration::from_secs(2);
pub(super) const COMMIT_BYTES: usize = 16 << 20;
const NO_HEAD: &str = "its HEAD file is missing";

/// A value that is replaced, not appended to. It only sums up records, so it can be rebuilt from them.
pub(crate) trait Slot: Serialize + DeserializeOwned + Default {
    const NAME: &'static str;
}

/// An open store. Writes can be read back at once, and last only once committed.
pub(crate) struct Store {
    lender: Option<Lender>,
    state: Arc<Mutex<State>>,
    pub(super) events: Events,
    /// Declared after the state, so that sled has closed before another process gets in.
    lock: Arc<Lock>,
    /// Holds the copy that stands in for a store which cannot be written.
    copy: Option<tempfile::TempDir>,
}

impl Drop for Store {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.compact_if_wasteful();
        }
    }
}

impl Store {
    pub fn exists(folder: &Path) -> bool {
        disk::list(folder).is_ok_and(|paths| {
            paths
                .iter()
                .map(|path| disk::file_name(path))
                .any(|name| name == "HEAD" || name.starts_with("gen-"))
        })
    }

    /// Whether `folder` is free to become a store, or is one. A store writes a `.gitignore`, and deletes folders that are
    /// named like its own.
    pub fn may_take(folder: &Path) -> Result<bool> {
        Ok(folder.join(lock::WRITER).is_file() || disk::list(folder)?.is_empty())
    }

    /// Opens the store in `folder`, creating it if there is none. One that cannot be written opens for reading.
    pub fn open(folder: &Path, wait: Duration, events: &Events) -> Result<Self> {
        let writable = disk::create_private_folder(folder).and_then(|()| Lock::check_writable(folder));
        let lock = Lock::acquire(folder, wait, events)?;
        match writable {
            Ok(()) => Self::open_locked(folder, lock, events)?.lending(),
            Err(refusal) => Self::open_copy(folder, lock, events, refusal),
        }
    }

    /// As [`Store::open`], but it does not wait for a writer to finish. Beside one it is [borrowed](Store::is_borrowed).
    pub fn open_to_read(folder: &Path, wait: Duration, events: &Events) -> Result<Self> {
        if Lock::check_writable(folder).is_err() {
            return Self::open(folder, wait, events);
        }
        let lock = Lock::acquire_to_read(folder, wait, events)?;
        if !lock.is_borrowed() {
            return Self::open_locked(folder, lock, events)?.lending();
        }
        // The writer may be creating or repairing the store, or be of a release that does not lend.
        let Ok(Some(log)) =
            Head::read(folder).and_then(|head| head.map(|head| Log::open(folder, head)).transpose())
        else {
            drop(lock);
            return Self::open(folder, wait, events);
        };
        let store = Self::over(log, lock, events.clone());
        let busy = Error::new(ErrorKind::Busy, format!("another process is writing to {}", folder.display()));
        store.refuse_commits(busy.with_hint("let it finish, and try again"));
        Ok(store)
    }

    /// Whether a writer has lent it. It then stands at that writer's last commit, and keeps nothing.
    pub fn is_borrowed(&self) -> bool {
        self.lock.is_borrowed()
    }

    fn lending(mut self) -> Result<Self> {
        let loan = Loan::of(&self.lock, &self.events)?;
        self.state().log.loan = Some(loan.clone());
        self.lender = Lender::start(Arc::clone(&self.state), loan);
        Ok(self)
    }

    /// sled writes even to read, so it is given a copy in the temporary folder.
    fn open_copy(folder: &Path, lock: Lock, events: &Events, refusal: Error) -> Result<Self> {
        let copy = tempfile::tempdir().map_err(|_| refusal.clone())?;
        let inner = copy.path().join("store");
        disk::create_private_folder(&inner)?;
        if let Some(head) = Head::read(folder)? {
            disk::copy_folder(&head.folder(folder), &head.folder(&inner))?;
            head.write(&inner)?;
        } else if Self::exists(folder) {
            return Err(Error::damaged(NO_HEAD));
        }
        let mut store = Self::open_locked(&inner, lock, events)?;
        store.copy = Some(copy);
        store.refuse_commits(refusal);
        Ok(store)
    }

    fn open_locked(folder: &Path, lock: Lock, events: &Events) -> Result<Self> {
        let head = match Head::read(folder)? {
            Some(head) => head,
            None if Self::exists(folder) => return Err(Error::damaged(NO_HEAD)),
            None => {
                disk::replace(&folder.join(".gitignore"), b"*\n")?;
                let head = Head { generation: 1, ..Head::default() };
                head.write(folder)?;
                head
            }
        };
        let log = Log::open(folder, head)?;
        log.remove_leftovers()?;
        Ok(Self::over(log, lock, events.clone()))
    }

    pub(super) fn over(log: Log, lock: Lock, events: Events) -> Self {
        let state = Arc::new(Mutex::new(State::new(log)));
        Self { lender: None, state, events, lock: Arc::new(lock), copy: None }
    }

    /// Closes the files and keeps the lock, so that they can be copied. Also gives their folder.
    pub fn close(self) -> (Arc<Lock>, PathBuf) {
        let folder = self.state().log.head.folder(&self.lock.folder);
        (Arc::clone(&self.lock), folder)
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The state, unless an earlier write failed and took uncommitted records with it.
    ///
    /// All long work passes here often, and is safe to end at any point, so this is also where it is stopped.
    pub(super) fn sound_state(&self) -> Result<MutexGuard<'_, State>> {
        self.events.go_on()?;
        let state = self.state();
        state.failure.clone().map_or(Ok(state), Err)
    }

    /// From here on, nothing that is written is kept.
    pub fn rehearse(&self) {
        self.state().rehearsal = true;
    }

    /// From here on, a commit that has anything to keep fails with `refusal`.
    pub fn refuse_commits(&self, refusal: Error) {
        self.state().refusal = Some(refusal);
    }

    /// Lets long work fail before it starts, where it could not be kept.
    pub fn check_writable(&self) -> Result<()> {
        let state = self.state();
        state.refusal.clone().filter(|_| !state.rehearsal).map_or(Ok(()), Err)
    }

    /// For what a reading command has written in passing, and can do without.
    pub fn commit_if_writable(&self) -> Result<()> {
        if self.check_writable().is_ok() { self.commit() } else { Ok(()) }
    }

    pub fn is_rehearsal(&self) -> bool {
        self.state().rehearsal
    }

    /// Rises whenever records have been erased or lost.
    pub fn generation(&self) -> u32 {
        self.state().log.head.generation
    }

    pub fn tip(&self) -> Tip {
        self.state().log.manifest.tip
    }

    /// Appends `record` unless the store has it, and says whether it was new.
    pub fn insert(&self, record: Record) -> Result<bool> {
        let mut state = self.sound_state()?;
        // What was made from a record that is not committed yet is not committed either, which spares the index.
        let is_young =
            !record.irreplaceable && record.parents.iter().take(4).any(|parent| state.pending.has(*parent));
        let mut held = is_young && state.pending.has(record.id);
        if !is_young {
            state.each(Role::Own, record.id, |stored| {
                held |= stored.body.is_some() || record.body.is_none()
            })?;
        }
        if !held {
            state.pending.push(record);
        }
        Ok(!held)
    }

    /// As [`Self::insert`], for a record that the caller has just looked for in vain.
    pub fn insert_missing(&self, record: Record) -> Result<()> {
        let mut state = self.sound_state()?;
        if !state.pending.has(record.id) {
            state.pending.push(record);
        }
        Ok(())
    }

    pub fn put<T: Body>(&self, value: T, parents: Vec<Id>) -> Result<Item<T>> {
        let (item, record) = Item::seal(value, parents)?;
        self.insert(record)?;
        Ok(item)
    }

    pub fn commit(&self) -> Result<()> {
        self.state().commit()
    }

    /// Commits if enough time has passed or enough is waiting. Call it where what is written is consistent.
    pub fn commit_if_due(&self) -> Result<()> {
        if self.is_commit_due() { self.commit() } else { Ok(()) }
    }

    pub fn is_commit_due(&self) -> bool {
        let state = self.state();
        !state.rehearsal
            && state.refusal.is_none()
            && (state.pending.bytes >= COMMIT_BYTES || state.last_commit.elapsed() >= COMMIT_INTERVAL)
    }

    pub fn contains(&self, id: Id) -> Result<bool> {
        let mut held = false;
        self.sound_state()?.each(Role::Own, id, |_| held = true)?;
        Ok(held)
    }

    /// Only the index and what is pending are read under the lock, so that threads read side by side.
    fn matching(&self, role: Role, hash: Id) -> Result<Vec<Record>> {
        let (numbers, pending): (_, Vec<Record>) = {
            let mut state = self.sound_state()?;
            (
                state.log.segments_with(role, (hash.leading_bits(), hash.leading_bits()))?,
                state.pending.with(role, hash).cloned().collect(),
            )
        };
        let mut records = Vec::new();
        for number in numbers {
            records.extend(
                self.segment(number)?
                    .records
                    .iter()
                    .filter(|record| role.hashes(record).contains(&hash))
                    .cloned(),
            );
        }
        records.extend(pending);
        records.iter().try_for_each(Record::check)?;
        Ok(records)
    }

    pub fn find(&self, id: Id) -> Result<Option<Record>> {
        Ok(self.matching(Role::Own, id)?.pop())
    }

    /// A record that something else in the store names.
    pub fn record(&self, id: Id) -> Result<Record> {
        self.find(id)?.ok_or_else(|| Error::damaged(format!("record {} is missing", id.short())))
    }

    pub fn get<T: Body>(&self, reference: Ref<T>) -> Result<Item<T>> {
        self.record(reference.id())?.decode()
    }

    /// `None` where the record was purged, or did not survive a repair.
    pub fn get_intact<T: Body>(&self, reference: Ref<T>) -> Result<Option<Item<T>>> {
        self.find(reference.id())?
            .filter(|record| record.body.is_some())
            .map(|record| record.decode())
            .transpose()
    }

    /// The records that name `parent`, oldest first.
    pub fn children(&self, parent: Id) -> Result<Vec<Record>> {
        self.matching(Role::Parent, parent)
    }

    /// The ids of the `T`s that name `parent`, oldest first.
    pub fn child_refs<T: Body>(&self, parent: Id) -> Result<Vec<Ref<T>>> {
        let mut found = Vec::new();
        self.sound_state()?.each(Role::Parent, parent, |record| {
            if record.is::<T>() {
                found.push(Ref::assume(record.id));
            }
        })?;
        Ok(found)
    }

    /// The ids of all records under `tag`.
    pub fn tagged_ids(&self, tag: Id) -> Result<Vec<Id>> {
        let mut found = Vec::new();
        self.sound_state()?.each(Role::Tag, tag, |record| found.push(record.id))?;
        Ok(found)
    }

    /// The newest `T` under `tag` that has not been purged.
    pub fn latest<T: Body>(&self, tag: Id) -> Result<Option<Item<T>>> {
        self.latest_of(tag, &[T::KIND])?.map(|record| record.decode()).transpose()
    }

    /// The same among the records of any of `kinds`.
    pub fn latest_of(&self, tag: Id, kinds: &[&str]) -> Result<Option<Record>> {
        let mut records = self.matching(Role::Tag, tag)?.into_iter();
        Ok(records.rfind(|record| kinds.contains(&record.kind.as_str()) && record.body.is_some()))
    }

    /// The committed records whose id starts with `prefix`.
    pub fn with_id_prefix(&self, prefix: &Prefix) -> Result<Vec<Record>> {
        self.with_prefix(Role::Own, prefix)
    }

    /// The committed records, oldest first, with a tag that starts with `prefix`.
    pub fn with_tag_prefix(&self, prefix: &Prefix) -> Result<Vec<Record>> {
        self.with_prefix(Role::Tag, prefix)
    }

    fn with_prefix(&self, role: Role, prefix: &Prefix) -> Result<Vec<Record>> {
        let (low, high) = prefix.leading_bits();
        let fits = |hash: &Id| (low..=high).contains(&hash.leading_bits()) && prefix.matches(hash);
        let numbers = self.sound_state()?.log.segments_with(role, (low, high))?;
        let mut records = Vec::new();
        for number in numbers {
            records.extend(
                self.segment(number)?.records.iter().filter(|r| role.hashes(r).iter().any(fits)).cloned(),
            );
        }
        records.iter().try_for_each(Record::check)?;
        Ok(records)
    }

    pub(super) fn segment(&self, number: u32) -> Result<Arc<Segment>> {
        let mut state = self.sound_state()?;
        let Some(packed) = state.log.packed_segment(number)? else { return state.log.segment(number) };
        drop(state);
        let segment = Segment::from_bytes(&packed)?;
        self.sound_state()?.log.keep(number, segment)
    }

    /// Gives back the memory of the records read so far, for work that will not read them again.
    pub fn forget_read_records(&self) {
        self.state().log.forget_segments();
    }

    pub fn slot<T: Slot>(&self) -> Result<T> {
        let state = self.sound_state()?;
        match state.pending.slots.get(T::NAME) {
            Some(bytes) => codec::decode(bytes),
            None => state.log.slot(T::NAME)?.map_or(Ok(T::default()), |bytes| codec::decode(&bytes)),
        }
    }

    pub fn slot_names(&self) -> Vec<String> {
        self.state().log.manifest.slots.keys().cloned().collect()
    }

    pub fn set_slot<T: Slot>(&self, value: &T) -> Result<()> {
        let bytes = codec::encode(value)?;
        self.sound_state()?.pending.slots.insert(T::NAME.to_owned(), bytes);
        Ok(())
    }
}
