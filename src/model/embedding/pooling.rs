//! How a model's token states become one vector.

use ndarray::{Array1, ArrayView2, Axis};
use serde_json::Value;

/// Where a sentence-transformers model says which it was trained for.
pub(crate) const FILE: &str = "1_Pooling/config.json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pooling {
    Mean,
    FirstToken,
    LastToken,
    Max,
}

impl Pooling {
    /// Earlier releases of sentence-transformers write a switch for each mode, and later ones its name.
    pub fn parse(config: &[u8]) -> Result<Self, String> {
        let config: serde_json::Map<String, Value> =
            serde_json::from_slice(config).map_err(|cause| format!("it is not a JSON object: {cause}"))?;
        let switched_on = config.iter().filter(|(_, is_on)| **is_on == true);
        let mut modes = Vec::from_iter(switched_on.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")));
        if let Some(named) = config.get("pooling_mode") {
            let names = named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice);
            modes = names.iter().filter_map(Value::as_str).collect();
        }
        match modes[..] {
            [] | ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Ok(Self::Mean),
            ["cls" | "cls_token"] => Ok(Self::FirstToken),
            ["lasttoken"] => Ok(Self::LastToken),
            ["max" | "max_tokens"] => Ok(Self::Max),
            _ => Err(format!(
                "it asks for {}, and only one of mean, cls, lasttoken and max works",
                modes.join(" and ")
            )),
        }
    }

    /// Part of a model's digest, so it must never change.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::FirstToken => "cls",
            Self::LastToken => "lasttoken",
            Self::Max => "max",
        }
    }

    /// The pooled vector times the number of `states`, so that the windows of a long text add up by their length.
    pub(super) fn weighted(self, states: ArrayView2<f32>) -> Array1<f32> {
        let tokens = states.nrows();
        let pooled = match self {
            Self::FirstToken if tokens > 0 => states.row(0).to_owned(),
            Self::LastToken if tokens > 0 => states.row(tokens - 1).to_owned(),
            Self::Max => states.fold_axis(Axis(0), f32::MIN, |most, value| most.max(*value)),
            _ => return states.sum_axis(Axis(0)),
        };
        pooled * tokens as f32
    }
}

#[cfg(test)]
mod tests {
    use super::Pooling;

    #[test]
    fn both_ways_to_name_a_mode_are_read_and_each_mode_takes_its_own_tokens() {
        let states = ndarray::array![[1.0, 6.0], [4.0, 2.0]];
        for (config, expected) in [
            (r#"{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}"#, [2.0, 12.0]),
            (r#"{"pooling_mode": "lasttoken", "include_prompt": true}"#, [8.0, 4.0]),
            (r#"{"pooling_mode": ["max"]}"#, [8.0, 12.0]),
            ("{}", [5.0, 8.0]),
        ] {
            assert_eq!(Pooling::parse(config.as_bytes()).unwrap().weighted(states.view()).to_vec(), expected);
        }
        assert!(Pooling::parse(br#"{"pooling_mode": "weightedmean"}"#).unwrap_err().contains("weightedmean"));
    }
}
