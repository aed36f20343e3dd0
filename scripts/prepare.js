// npm runs this before it packs, and when it installs from a git URL, which has no dist/.
import { installAndBuild } from './steps/checkout.js';

installAndBuild();
