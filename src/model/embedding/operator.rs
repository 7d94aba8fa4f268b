//! Offers our own kernels for the default model's layers to ONNX Runtime, as one operator.

use std::sync::Arc;

use ort::operator::{
    BoxedKernel, ComputeContext, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
};
use ort::value::TensorElementType;

use super::encoder::Encoder;
use super::export::Export;

pub(super) const DOMAIN: &str = "stillhouse";
pub(super) const NAME: &str = "Encoder";

/// `None` on a processor that we have no kernels for.
pub(super) fn encoder(export: &Export) -> Option<Arc<dyn Encoder>> {
    #[cfg(target_arch = "x86_64")]
    return Some(Arc::new(super::x86::Layers::new(export)?));
    #[cfg(not(target_arch = "x86_64"))]
    {
        let _ = export;
        None
    }
}

pub(super) fn domain(encoder: Arc<dyn Encoder>) -> ort::Result<OperatorDomain> {
    OperatorDomain::new(DOMAIN)?.add(Offered(encoder))
}

struct Offered(Arc<dyn Encoder>);

impl Operator for Offered {
    type Kernel<'attr> = BoxedKernel<'attr>;

    fn name(&self) -> &str {
        NAME
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        [OperatorInput::required(TensorElementType::Float32)]
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(TensorElementType::Float32)]
    }

    fn create_kernel<'attr>(&self, _: &KernelContext<'attr>) -> ort::Result<BoxedKernel<'attr>> {
        let mut pass = self.0.clone().pass();
        Ok(Box::new(move |context: &ComputeContext| {
            let missing = || ort::Error::new("the encoder takes one tensor and gives one");
            let input = context.input(0)?.ok_or_else(missing)?;
            let (shape, tokens) = input.try_extract_tensor::<f32>()?;
            let mut output = context.output(0, shape.clone())?.ok_or_else(missing)?;
            pass(tokens, output.try_extract_tensor_mut::<f32>()?.1);
            Ok(())
        }))
    }
}
