"""Which of TensorFlow 1's behaviours the process has switched on."""

import dataclasses


@dataclasses.dataclass
class Settings:
    is_v2: bool = True
    is_eager: bool = True
    use_resource: bool = True
    has_v2_control_flow: bool = True
    has_dimensions: bool = False


SETTINGS = Settings()
