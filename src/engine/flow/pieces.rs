//! Stores a long list of the engine's in pieces, so that its next version shares all but the pieces that differ.
//!
//! Where the bytes are cut depends on their content, so an insertion moves no later cut. No root depends on the cuts.

use fastcdc::v2020::FastCDC;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::engine::record::{Body, Id, Item, Record, Ref, codec};
use crate::engine::store::Store;
use crate::error::Result;

/// A value up to this size is one record.
const WHOLE_BYTES: usize = 2 << 10;

#[derive(Serialize, Deserialize)]
pub(crate) struct Piece(ByteBuf);

impl Body for Piece {
    const KIND: &'static str = "stillhouse.piece";
}

/// Stands for a value whose body is that of its parents, joined in order.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pieces {
    kind: String,
}

impl Body for Pieces {
    const KIND: &'static str = "stillhouse.pieces";
}

/// A new version costs the piece that changed and the ids of all pieces. Their sum is least where the two are alike.
///
/// The size goes in steps, since another size moves every cut.
fn usual_piece_bytes(whole: usize) -> usize {
    (size_of::<Id>() * whole).isqrt().next_power_of_two().clamp(512, 64 << 10)
}

pub(super) fn put<T: Body>(store: &Store, value: T, tags: &[Id]) -> Result<Ref<T>> {
    let (_, mut record) = Item::seal(value, Vec::new())?;
    if let Some(body) = record.body.take_if(|body| body.len() > WHOLE_BYTES) {
        let usual = usual_piece_bytes(body.len());
        let cuts = Vec::from_iter(FastCDC::new(&body, usual / 4, usual, 2 * usual));
        let piece = |cut: &fastcdc::v2020::Chunk| {
            Ok(store.put(Piece(ByteBuf::from(&body[cut.offset..][..cut.length])), Vec::new())?.id())
        };
        let parents = cuts.iter().map(piece).collect::<Result<_>>()?;
        record = Item::seal(Pieces { kind: T::KIND.to_owned() }, parents)?.1;
    }
    let id = record.id;
    store.insert(Record { tags: tags.to_vec(), ..record })?;
    Ok(Ref::assume(id))
}

fn whole<T: Body>(store: &Store, record: &Record) -> Result<Item<T>> {
    if !record.is::<Pieces>() {
        return record.decode();
    }
    let pieces = store.get_all::<Piece>(&record.parents)?;
    let body = Vec::from_iter(pieces.iter().map(|piece| piece.0.as_slice())).concat();
    Ok(Item::assume(record.id, codec::decode(&body)?))
}

pub(super) fn get<T: Body>(store: &Store, reference: Ref<T>) -> Result<Item<T>> {
    whole(store, &store.record(reference.id())?)
}

/// The newest `T` under `tag`.
pub(super) fn latest<T: Body>(store: &Store, tag: Id) -> Result<Option<Item<T>>> {
    let record = store.latest_of(tag, &[T::KIND, Pieces::KIND])?;
    record.map(|record| whole(store, &record)).transpose()
}
